/* The devices, with the actors that keep them busy, and the runtime's kernel. */
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

#include "top/draw.h"

enum { LABEL_WIDTH = 5, NARROW_METER = 13, WIDE_METER = 25, CHART_ROWS = 3, ACTORS_ON_PAGE = 8 };

static bool is_on_opencl(const rk_kernel_stats *kernel)
{
    return !strncmp(kernel->device_name, "opencl", strlen("opencl"));
}

/* The monitor reads no OpenCL device, and such a kernel has no PCI address. */
static bool is_on(const rk_kernel_stats *kernel, const rk_device_reading *device)
{
    return device->backend == RK_BACKEND_CUDA && !is_on_opencl(kernel) &&
           !strcasecmp(kernel->pci_address, device->pci_address);
}

/* Whether this runtime uses the GPU. */
static bool find_kernel(const struct sample *sample, const rk_device_reading *device,
                        rk_kernel_stats *kernel)
{
    *kernel = RK_INIT(rk_kernel_stats);
    for (size_t at = 0; sample->has_kernel && !rk_stats_kernel_at(sample->file, at, kernel); at++)
        if (is_on(kernel, device))
            return true;
    return false;
}

/* RK_BACKEND_AUTO for a GPU that this runtime does not use. */
static rk_backend use_of(const struct sample *sample, const rk_device_reading *device)
{
    rk_kernel_stats kernel;
    bool is_used = device->backend == RK_BACKEND_SIMD || find_kernel(sample, device, &kernel);
    return is_used ? device->backend : RK_BACKEND_AUTO;
}

/* The first release's files name only the kind of device. */
static bool runs_on(const rk_actor_stats *actor, const char *device)
{
    for (const char *name = actor->device;; name++) {
        size_t length = strcspn(name, ",");
        if (!strncmp(name, device, length) && (!device[length] || device[length] == ':'))
            return true;
        if (!*(name += length))
            return false;
    }
}

static bool is_busier(const rk_actor_stats *one, const rk_actor_stats *other)
{
    return one->busy > other->busy || (one->busy == other->busy && one < other);
}

/* The busiest actor of the device after `previous`, or NULL. */
static const rk_actor_stats *next_busiest(const struct sample *sample, const char *device,
                                          const rk_actor_stats *previous)
{
    const rk_actor_stats *best = NULL;
    for (size_t at = 0; at < sample->runtime.actors; at++) {
        const rk_actor_stats *actor = &sample->actors[at];
        if (runs_on(actor, device) && !actor_is_over(actor) &&
            (!previous || is_busier(previous, actor)) && (!best || is_busier(actor, best)))
            best = actor;
    }
    return best;
}

static void draw_load(struct pen *pen, const char *label, double share, enum style style,
                      const char *name)
{
    pen_cell(pen, -LABEL_WIDTH, FAINT, "%s", label);
    pen_meter(pen, pen->area.columns < 48 ? NARROW_METER : WIDE_METER, share, style_of_load(share));
    pen_print(pen, style, " %s", name);
    pen_next_line(pen);
}

static void draw_actors(const struct frame *frame, struct pen *pen, const char *device, int most)
{
    const rk_actor_stats *actor = NULL;
    while (most-- > 0 && (actor = next_busiest(&frame->watch->sample, device, actor)))
        draw_load(pen, "busy", if_fresh(frame, actor->busy), PLAIN, actor->name);
}

/* Goes to the next line if it does not fit on this one. `limit` may be NULL. */
static void draw_fact(struct pen *pen, const char *label, const char *value, const char *limit,
                      const char *unit)
{
    char text[128] = "-";
    if (strcmp(value, "-") != 0) {
        bool has_limit = limit && strcmp(limit, "-") != 0;
        snprintf(text, sizeof text, "%s%s%s%s", value, has_limit ? "/" : "", has_limit ? limit : "",
                 unit);
    }
    if (pen->column && pen_room(pen) < (int)(strlen(label) + 1 + strlen(text)))
        pen_next_line(pen);
    pen_print(pen, FAINT, "%s ", label);
    pen_print(pen, text[0] == '-' ? FAINT : PLAIN, "%s", text);
    pen->column += 2;
}

static void draw_readings(struct pen *pen, const rk_device_reading *device)
{
    draw_fact(pen, "clock", whole_figure(device->clock_mhz).text,
              whole_figure(device->max_clock_mhz).text, " MHz");
    draw_fact(pen, "power", whole_figure(device->power_watts).text,
              whole_figure(device->power_limit_watts).text, " W");
    draw_fact(pen, "temp", whole_figure(device->temperature_c).text, NULL, " C");
    draw_fact(pen, "memory", memory_figure(device->memory_used).text,
              memory_figure(device->memory_total).text, "");
    draw_fact(pen, "throttle",
              device->throttle == RK_THROTTLE_UNKNOWN ? "-" : rk_throttle_name(device->throttle),
              NULL, "");
    if (device->backend == RK_BACKEND_CUDA) {
        draw_fact(pen, "SMs active", share_figure(device->sms_active / 100).text, NULL, "");
        draw_fact(pen, "warps", whole_figure(device->warps_active).text,
                  whole_figure(device->warps_max).text, "");
    }
    pen_next_line(pen);
}

static void draw_utilisation_chart(struct pen *pen, const rk_device_reading *device)
{
    float points[RK_UTILISATION_POINTS];
    for (int at = 0; at < RK_UTILISATION_POINTS; at++)
        points[at] = (float)device->utilisation_history[at];
    struct pen scale = *pen;
    for (int row = 0; row < CHART_ROWS; row++, pen_next_line(&scale)) {
        pen_cell(&scale, LABEL_WIDTH - 1, FAINT,
                 row == 0                ? "100%%"
                 : row == CHART_ROWS - 1 ? "0%%"
                                         : " ");
        pen_repeat(&scale, FAINT, glyphs->down, 1);
    }
    pen->column = LABEL_WIDTH;
    int width = pen_room(pen) < RK_UTILISATION_POINTS ? pen_room(pen) : RK_UTILISATION_POINTS;
    pen_chart(pen, CHART_ROWS, width, points, RK_UTILISATION_POINTS, 100, ACCENT);
    *pen = scale;
}

static void draw_device(const struct frame *frame, struct pen *pen, const rk_device_reading *device,
                        int lines)
{
    rk_kernel_stats kernel;
    const char *use = device->backend == RK_BACKEND_SIMD                    ? "simd"
                      : find_kernel(&frame->watch->sample, device, &kernel) ? kernel.device_name
                                                                            : "";
    char name[2 * RK_NAME_SIZE];
    snprintf(name, sizeof name, "%s %s%s%s", device->backend == RK_BACKEND_CUDA ? "GPU" : "CPU",
             device->name, device->pci_address[0] ? " at " : "", device->pci_address);
    draw_load(pen, "util", device->utilisation / 100, STRONG, name);
    if (frame->view->page == PAGE_DEVICES) {
        draw_actors(frame, pen, use, ACTORS_ON_PAGE);
        draw_utilisation_chart(pen, device);
        draw_readings(pen, device);
        pen_next_line(pen);
        return;
    }
    struct pen unseen = { { .columns = pen->area.columns } };
    draw_readings(&unseen, device);
    bool has_readings = lines > 2 + unseen.row;
    draw_actors(frame, pen, use, lines - 1 - has_readings * unseen.row);
    if (has_readings)
        draw_readings(pen, device);
}

static bool is_monitored(const struct watch *watch, const rk_kernel_stats *kernel)
{
    for (size_t at = 0; at < watch->device_count; at++)
        if (is_on(kernel, &watch->devices[at]))
            return true;
    return false;
}

/* Their actors' shares do not come from the monitor, so those can still be shown. */
static void draw_unmonitored_devices(const struct frame *frame, struct pen *pen)
{
    const struct sample *sample = &frame->watch->sample;
    rk_kernel_stats kernel = RK_INIT(rk_kernel_stats);
    for (size_t at = 0; sample->has_kernel && !rk_stats_kernel_at(sample->file, at, &kernel);
         at++) {
        if (is_monitored(frame->watch, &kernel))
            continue;
        /* Only the default device's product is in the file, and OpenCL's need not be a GPU. */
        char name[2 * RK_NAME_SIZE];
        snprintf(name, sizeof name, "%s %s", is_on_opencl(&kernel) ? "OpenCL" : "GPU",
                 !at && *sample->runtime.device ? sample->runtime.device : kernel.device_name);
        const int most =
            frame->view->page == PAGE_DEVICES ? ACTORS_ON_PAGE : pen_lines_left(pen) / 2 - 1;
        draw_load(pen, "util", NAN, STRONG, name);
        draw_actors(frame, pen, kernel.device_name, most);
    }
}

/* The runtime's own GPUs come first, then the CPU. Only their own page has the other GPUs. */
static void device_lines(const struct frame *frame, struct pen *pen)
{
    static const rk_backend order[] = { RK_BACKEND_CUDA, RK_BACKEND_SIMD, RK_BACKEND_AUTO };
    const struct watch *watch = frame->watch;
    bool is_page = frame->view->page == PAGE_DEVICES;
    int left = 0;
    for (size_t at = 0; at < watch->device_count; at++)
        left += use_of(&watch->sample, &watch->devices[at]) != RK_BACKEND_AUTO;
    draw_unmonitored_devices(frame, pen);
    for (int turn = 0; turn < 2 + is_page; turn++)
        for (size_t at = 0; at < watch->device_count; at++)
            if (use_of(&watch->sample, &watch->devices[at]) == order[turn])
                draw_device(frame, pen, &watch->devices[at],
                            left > 0 ? pen_lines_left(pen) / left-- : 0);
    if (watch->device_note[0] && (is_page || !watch->device_count))
        pen_wrap(pen, FAINT, watch->device_note);
}

void draw_devices(const struct frame *frame, struct area area)
{
    draw_scrolled(frame, area, "devices", PAGE_DEVICES, device_lines);
}

static void draw_shape(struct pen *pen, const char *label, const uint32_t *sizes)
{
    char text[48];
    snprintf(text, sizeof text, "%" PRIu32 "x%" PRIu32 "x%" PRIu32, sizes[0], sizes[1], sizes[2]);
    draw_fact(pen, label, sizes[0] ? text : "-", NULL, "");
}

void draw_kernels(const struct frame *frame, struct area area)
{
    const struct sample *sample = &frame->watch->sample;
    const rk_kernel_stats *kernel = &sample->kernel;
    struct pen pen =
        pen_in_frame(area, frame->boxed, "kernel", sample->has_kernel ? kernel->name : "");
    if (!sample->has_kernel) {
        pen_print(&pen, FAINT, "%s", sample->file ? "none: this runtime has no GPU" : "-");
        pen_next_line(&pen);
        pen_wrap(&pen, FAINT, sample->runtime.fallback);
        return;
    }
    double known = kernel->launches ? 1 : NAN;
    draw_fact(&pen, "status", sample->is_stale ? "-" : rk_kernel_status_name(kernel->status), NULL,
              "");
    draw_fact(&pen, "device",
              is_on_opencl(kernel) ? kernel->device_name : whole_figure(kernel->device).text, NULL,
              "");
    draw_fact(&pen, "elapsed", time_figure(known * (double)kernel->elapsed_ns).text, NULL, "");
    draw_fact(&pen, "launches", rate_figure((double)kernel->launches).text, NULL, "");
    draw_fact(&pen, "done", rate_figure((double)kernel->messages_done).text,
              rate_figure((double)kernel->messages_accepted).text, "");
    draw_fact(&pen, "progress",
              share_figure(kernel->messages_accepted
                               ? (double)kernel->messages_done / (double)kernel->messages_accepted
                               : NAN)
                  .text,
              NULL, "");
    draw_shape(&pen, "grid", kernel->grid);
    draw_shape(&pen, "block", kernel->block);
    draw_fact(&pen, "threads", whole_figure(known * (double)kernel->threads).text, NULL, "");
    draw_fact(&pen, "shared", memory_figure(known * kernel->shared_memory).text, NULL, "");
    draw_fact(&pen, "registers",
              whole_figure(kernel->registers ? (double)kernel->registers : NAN).text, NULL, "");
    draw_fact(&pen, "occupancy", share_figure(known * kernel->occupancy).text, NULL, "");
}
