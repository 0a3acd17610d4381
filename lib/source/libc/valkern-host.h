/* NVRTC refuses a function that is only __host__. Without the mark it is a device function, which
 * leaves no code unless it is called. */
#undef __host__
#define __host__
