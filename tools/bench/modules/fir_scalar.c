/* The build turns vectorisation off for this file. */
#include "filter/fir.h"

RK_MODULE(scalar_fir, fir);
