#include "fir.h"

RK_MODULE(filter_actors, fir);
