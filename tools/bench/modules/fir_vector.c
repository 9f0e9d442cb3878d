#include "filter/fir.h"

RK_MODULE(vector_fir, fir);
