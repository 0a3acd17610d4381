/* Where cuda/std needs a later C++ than --std names, the worker compiles as C++17 and includes this
 * first. cuda/std notes the real language once, and the source still sees the one it asked for;
 * C++03 is shown as C++11, the least under which the toolkit's headers go with cuda/std. */
#include "valkern-cccl.h"

#undef __cplusplus
#define __cplusplus VALKERN_OWN_STD_
