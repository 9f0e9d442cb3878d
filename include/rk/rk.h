/* Everything a program needs to run actors. Handlers include <rk/actor.h> instead. */
#ifndef RK_RK_H
#define RK_RK_H

#include "base.h"

/* A module may come here through a header that it shares. OpenCL C could not even declare these. */
#if !defined(RK_ON_OPENCL) || !RK_ON_OPENCL
#include "attach.h"
#include "control.h"
#include "event_time.h"
#include "events.h"
#include "gpu.h"
#include "graph.h"
#include "journal.h"
#include "module.h"
#include "monitor.h"
#include "profile.h"
#include "receiver.h"
#include "recorder.h"
#include "runtime.h"
#include "sender.h"
#include "snapshot.h"
#include "stats.h"
#include "stream.h"
#include "supervision.h"
#include "telemetry.h"
#include "testing.h"
#include "wait.h"
#endif

#endif
