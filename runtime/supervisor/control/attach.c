/* The calls of rk/attach.h. */
#include "endpoint/opening.h"
#include "endpoint/receiver.h"
#include "endpoint/sender.h"
#include "supervisor/control/call.h"
#include <rk/attach.h>
#include <stdio.h>

static int describe(const char *runtime, const char *actor, bool is_output, uint32_t port,
                    rk_port_type *given, int64_t timeout_ns)
{
    struct rk_control_call call = {
        runtime, { .head.verb = RK_CONTROL_DESCRIBE_PORT, .port = port, .is_output = is_output }
    };
    int status = rk_control_call(&call, actor, timeout_ns);
    if (status)
        return status;
    rk_port_type type = { .size = sizeof type, .bytes = call.reply.grant.message_size };
    snprintf(type.name, sizeof type.name, "%.*s", RK_TEXT_SIZE - 1, call.reply.grant.message_type);
    return rk_write_result(given, &type, sizeof type, "rk_port_type");
}

int rk_input_type(const char *runtime, const char *actor, uint32_t port, rk_port_type *type,
                  int64_t timeout_ns)
{
    return describe(runtime, actor, false, port, type, timeout_ns);
}

int rk_output_type(const char *runtime, const char *actor, uint32_t port, rk_port_type *type,
                   int64_t timeout_ns)
{
    return describe(runtime, actor, true, port, type, timeout_ns);
}

static int begin_request(struct rk_port_request *request, const char *type, size_t type_size,
                         const char *name)
{
    if (!type)
        return rk_fail(-EINVAL, "the port's type is NULL; give it with RK_TYPE(), or ask "
                                "rk_input_type() or rk_output_type()");
    int status = name ? rk_check_name(name, request->is_output ? "receiver" : "sender") : 0;
    request->head.verb = RK_CONTROL_ATTACH;
    request->has_barrier = rk_notifier_prepare_sharing();
    request->type_size = type_size;
    snprintf(request->type, sizeof request->type, "%s", type);
    snprintf(request->name, sizeof request->name, "%s", name ? name : "");
    return status;
}

static int attach(struct rk_control_call *call, const char *actor, int64_t timeout_ns,
                  struct rk_attachment **made)
{
    struct rk_attachment *attachment;
    int status = rk_check_name(call->runtime, "runtime");
    if (!status)
        status = rk_attachment_make(call->runtime, &attachment);
    if (status)
        return status;
    call->socket = &attachment->runtime.fd;
    status = rk_control_call(call, actor, timeout_ns);
    attachment->grant = call->reply.grant;
    if (!status && call->fds[RK_GRANT_MEMORY] < 0)
        status = rk_fail(-EMFILE,
                         "this process has no descriptor left for the memory of actor '%s'", actor);
    if (!status)
        status = rk_attachment_map(attachment, call->fds);
    for (int at = 0; at < RK_GRANT_FDS; at++)
        if (call->fds[at] >= 0)
            (void)close(call->fds[at]); /* the mappings stay */
    if (status)
        rk_attachment_close(attachment);
    else
        *made = attachment;
    return status;
}

int rk_sender_attach(const char *runtime, const char *actor, const char *type, size_t type_size,
                     const rk_sender_opts *given, rk_sender **sender, int64_t timeout_ns)
{
    struct rk_attachment *attachment;
    rk_sender_opts opts;
    int status = rk_read_options(&opts, sizeof opts, given, "rk_sender_opts");
    struct rk_control_call call = { runtime,
                                    { .port = opts.port,
                                      .has_event_time = !!(opts.flags & RK_EVENT_TIME),
                                      .capacity = opts.capacity } };
    if (!status)
        status = rk_check_sender_opts(&opts);
    if (!status)
        status = begin_request(&call.request, type, type_size, opts.name);
    if (!status)
        status = attach(&call, actor, timeout_ns, &attachment);
    if (!status && (status = rk_sender_of_attachment(attachment, &opts, sender)))
        rk_attachment_close(attachment);
    return status;
}

static int name_sender(struct rk_port_request *request, const rk_sender *sender)
{
    const struct rk_attachment *attachment = sender->handle.attachment;
    if (!attachment)
        return rk_fail(-EINVAL,
                       "replies_to was not attached, so its receiver needs rk_receiver_open()");
    request->replies_origin = (uint16_t)attachment->grant.origin;
    request->replies_serial = attachment->grant.serial;
    return rk_check_process(sender->handle.generation);
}

int rk_receiver_attach(const char *runtime, const char *actor, const char *type, size_t type_size,
                       const rk_receiver_opts *given, rk_receiver **receiver, int64_t timeout_ns)
{
    struct rk_attachment *attachment;
    rk_receiver_opts opts;
    int status = rk_read_options(&opts, sizeof opts, given, "rk_receiver_opts");
    struct rk_control_call call = {
        runtime, { .port = opts.port, .is_output = true, .capacity = opts.capacity }
    };
    if (!status)
        status = rk_check_receiver_opts(&opts);
    if (!status && opts.replies_to)
        status = name_sender(&call.request, opts.replies_to);
    if (!status)
        status = begin_request(&call.request, type, type_size, opts.name);
    if (!status)
        status = attach(&call, actor, timeout_ns, &attachment);
    if (!status && (status = rk_receiver_of_attachment(attachment, &opts, receiver)))
        rk_attachment_close(attachment);
    return status;
}
