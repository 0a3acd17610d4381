#include "cuda/context.h"
