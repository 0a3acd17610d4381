/* A name that is put into __valkern_std is found as std::name, but gives way to one that the
 * program declares in std itself. Kernels written for NVRTC often bring such shims. */
#pragma once

namespace __valkern_std
{
}
namespace std
{
using namespace __valkern_std;
}
