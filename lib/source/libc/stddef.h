/* <stddef.h> for NVRTC, which has size_t, ptrdiff_t and NULL built in. */
#pragma once

#define VALKERN_OFFSETOF_(_Tp, __member) ((size_t)__INTADDR__(&((_Tp *)0)->__member))
#ifndef offsetof
#define offsetof(_Tp, __member) VALKERN_OFFSETOF_(_Tp, __member)
#endif
