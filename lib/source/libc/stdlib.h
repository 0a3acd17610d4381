/* <stdlib.h> for NVRTC, which has malloc and free built in. */
