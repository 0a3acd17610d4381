/* <time.h> for NVRTC, which has clock built in. */
