#include "compile/base.h"
