/* <stdbool.h> for NVRTC, which has bool built in. */
