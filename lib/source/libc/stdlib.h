/* <stdlib.h> for NVRTC, which has abs, malloc and free built in. */
#pragma once

#ifndef RAND_MAX
#define RAND_MAX 2147483647
#endif
#ifndef EXIT_SUCCESS
#define EXIT_SUCCESS 0
#define EXIT_FAILURE 1
#endif
