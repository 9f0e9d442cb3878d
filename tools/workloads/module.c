#include "blas.h"
#define RK_SGEMM blas_sgemm

#include <rk/workloads/attention.h>
#include <rk/workloads/bandwidth.h>
#include <rk/workloads/conv2d.h>
#include <rk/workloads/elementwise.h>
#include <rk/workloads/gemm.h>
#include <rk/workloads/reduction.h>

RK_MODULE(workload_module, gemm, conv2d, attention, bandwidth, elementwise, reduction);
