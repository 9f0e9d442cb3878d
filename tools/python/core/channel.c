/* call() and map(). A channel serves one of them at a time, so each thread takes one that is idle.
 */
#include "core.h"

#include <structmember.h>

#include "exchange.h"

/* A receiver that nobody reads can stall an exchange, and the caller should soon hear of that. */
#define FIRST_SLICE_NS RK_MS

struct channel {
    PyObject ob_base;
    struct handle *sender, *receiver;
    struct layout *in, *out;
    struct line line;
    char is_busy;
};

struct call {
    struct channel *channel;
    struct exchange job;
    PyArrayObject *requests, *replies, *origins;
    int64_t timeout_ns;
    PyObject *on_stall;
};

static struct channel *take_idle(PyObject *channels)
{
    for (Py_ssize_t at = 0; PyList_Check(channels) && at < PyList_GET_SIZE(channels); at++) {
        struct channel *channel = (struct channel *)PyList_GET_ITEM(channels, at);
        if (Py_IS_TYPE(channel, &channel_type) && !channel->is_busy) {
            channel->is_busy = true;
            Py_INCREF(channel);
            return channel;
        }
    }
    return NULL;
}

static bool replace(PyArrayObject **array, PyArrayObject *larger)
{
    if (larger && *array)
        memcpy(PyArray_DATA(larger), PyArray_DATA(*array), (size_t)PyArray_NBYTES(*array));
    Py_XSETREF(*array, larger);
    return larger;
}

static bool make_room(struct call *call, size_t room, bool with_origins)
{
    if (!replace(&call->replies, layout_array(call->channel->out, room)))
        return false;
    if (with_origins && !replace(&call->origins, (PyArrayObject *)PyArray_SimpleNew(
                                                     1, &(npy_intp){ (npy_intp)room }, NPY_INT64)))
        return false;
    call->job.room = room;
    call->job.replies = PyArray_DATA(call->replies);
    call->job.origins = with_origins ? PyArray_DATA(call->origins) : NULL;
    return true;
}

static bool run_slice(struct call *call, int64_t slice_ns, int *status)
{
    struct channel *channel = call->channel;
    if (!handle_enter(channel->sender))
        return false;
    /* That covers the receiver too: it has the same parent, and only an idle channel is closed. */
    PyThreadState *thread = PyEval_SaveThread();
    *status = exchange_run(&channel->line, &call->job, slice_ns);
    PyEval_RestoreThread(thread);
    handle_leave(channel->sender);
    return true;
}

static bool report_stall(const struct call *call, int64_t waited_ns)
{
    PyObject *result = PyObject_CallFunction(call->on_stall, "L", (long long)waited_ns);
    Py_XDECREF(result);
    return result;
}

static bool time_out(const struct exchange *job)
{
    char sentence[RK_TEXT_SIZE];
    snprintf(sentence, sizeof sentence,
             "the actor answered %zu of %zu messages in time; %zu were sent, and still take effect",
             job->completed, job->count, job->sent);
    rk_set_last_error(sentence);
    return raise_error(-ETIMEDOUT);
}

static bool run(struct call *call)
{
    struct exchange *job = &call->job;
    int64_t slice_ns = FIRST_SLICE_NS, waited_ns = 0, began = 0;
    for (int status;;) {
        const size_t completed = job->completed;
        const int64_t this_slice_ns = Py_MIN(slice_ns, call->timeout_ns - waited_ns);
        if (!run_slice(call, this_slice_ns, &status))
            return false;
        if (!status)
            return true;
        if (status != EXCHANGE_NEEDS_ROOM && !would_wait(status))
            return raise_error(status);
        if (status == EXCHANGE_NEEDS_ROOM && !make_room(call, 2 * job->room, call->origins))
            return false;
        began = began ? began : rk_now_ns() - (would_wait(status) ? this_slice_ns : 0);
        waited_ns = rk_now_ns() - began;
        if (PyErr_CheckSignals())
            return false;
        if (waited_ns >= call->timeout_ns)
            return time_out(job);
        const bool is_stalled = job->completed == completed && would_wait(status);
        if (is_stalled && !report_stall(call, waited_ns))
            return false;
        slice_ns = is_stalled ? Py_MIN(2 * slice_ns, SLICE_NS) : FIRST_SLICE_NS;
    }
}

static bool read_timeout(PyObject *timeout, int64_t *ns)
{
    const double seconds = timeout == Py_None ? INFINITY : PyFloat_AsDouble(timeout);
    if (!(seconds >= 0)) {
        if (!PyErr_Occurred())
            PyErr_Format(PyExc_ValueError, "a timeout is None or 0 or more seconds, not %R",
                         timeout);
        return false;
    }
    *ns = seconds * RK_SECOND < (double)RK_FOREVER ? (int64_t)(seconds * RK_SECOND) : RK_FOREVER;
    return true;
}

static bool read_key(PyObject *given, uint64_t *key)
{
    PyObject *number = PyNumber_Index(given);
    *key = number ? PyLong_AsUnsignedLongLong(number) : UINT64_MAX;
    Py_XDECREF(number);
    if (*key != UINT64_MAX || !PyErr_Occurred())
        return true;
    PyErr_Format(number ? PyExc_ValueError : PyExc_TypeError,
                 "a key is a whole number from 0 to 2**64 - 1, not %R", given);
    return false;
}

static PyObject *finish(struct call *call, PyObject *result)
{
    call->channel->is_busy = false;
    Py_DECREF(call->channel);
    Py_XDECREF(call->requests);
    Py_XDECREF(call->replies);
    Py_XDECREF(call->origins);
    return result;
}

static PyObject *first_items(PyArrayObject *array, size_t count)
{
    if (!array)
        Py_RETURN_NONE;
    return (size_t)PyArray_DIM(array, 0) == count
               ? Py_NewRef(array)
               : PySequence_GetSlice((PyObject *)array, 0, (Py_ssize_t)count);
}

static PyObject *reply_of(const struct call *call)
{
    if (call->job.failures) {
        PyObject *errors = PyImport_ImportModule("rk._errors");
        if (errors) /* which raises */
            Py_XDECREF(PyObject_CallMethod(errors, "raise_failure", "i", -call->job.first_error));
        Py_XDECREF(errors);
        return NULL;
    }
    if (call->channel->line.max_outputs > 1)
        return first_items(call->replies, call->job.received);
    return call->job.received ? PySequence_GetItem((PyObject *)call->replies, 0)
                              : Py_NewRef(Py_None);
}

static bool pack_one(struct call *call, PyObject *message)
{
    struct layout *in = call->channel->in;
    if (!(call->requests = layout_pack(in, message)))
        return false;
    if ((size_t)PyArray_NBYTES(call->requests) == in->size)
        return true;
    PyErr_Format(PyExc_ValueError, "call() takes one message, and this is %zu; use map()",
                 (size_t)PyArray_NBYTES(call->requests) / in->size);
    return false;
}

static bool begin(struct call *call)
{
    struct channel *channel = call->channel;
    if (!handle_enter(channel->sender))
        return false;
    call->job.requests = PyArray_DATA(call->requests);
    exchange_begin(&channel->line, &call->job);
    handle_leave(channel->sender);
    return true;
}

PyObject *call_one(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    enum { CHANNELS, MESSAGE, KEY, TIMEOUT, ON_STALL, ARGUMENTS };
    uint64_t key;
    if (count != ARGUMENTS)
        return PyErr_Format(PyExc_TypeError, "call() takes %d arguments", ARGUMENTS);
    struct call call = { .job = { .keys = &key, .count = 1 }, .on_stall = args[ON_STALL] };
    if (!read_key(args[KEY], &key) || !read_timeout(args[TIMEOUT], &call.timeout_ns))
        return NULL;
    if (!(call.channel = take_idle(args[CHANNELS])))
        Py_RETURN_NOTIMPLEMENTED;
    const bool is_done = pack_one(&call, args[MESSAGE]) && begin(&call) &&
                         make_room(&call, Py_MIN(call.channel->line.max_outputs, 16), false) &&
                         run(&call);
    return finish(&call, is_done ? reply_of(&call) : NULL);
}

PyObject *call_many(PyObject *Py_UNUSED(module), PyObject *args)
{
    struct call call = { 0 };
    struct exchange *job = &call.job;
    PyObject *channels, *messages, *keys, *timeout;
    int wants_origins;
    if (!PyArg_ParseTuple(args, "OOOOOp", &channels, &messages, &keys, &timeout, &call.on_stall,
                          &wants_origins) ||
        !read_timeout(timeout, &call.timeout_ns))
        return NULL;
    if (!(call.channel = take_idle(channels)))
        Py_RETURN_NOTIMPLEMENTED;
    if (!(call.requests = layout_pack(call.channel->in, messages)))
        return finish(&call, NULL);
    job->requests = PyArray_DATA(call.requests);
    job->count = (size_t)PyArray_NBYTES(call.requests) / call.channel->in->size;
    if (!read_column(keys, job->count, sizeof *job->keys, (const void **)&job->keys) ||
        !make_room(&call, job->count, wants_origins || call.channel->line.needs_tags) ||
        !run(&call))
        return finish(&call, NULL);
    return finish(&call,
                  Py_BuildValue("NNnni", first_items(call.replies, job->received),
                                first_items(call.origins, job->received), (Py_ssize_t)job->failures,
                                (Py_ssize_t)job->first_failed, -job->first_error));
}

static PyObject *new_channel(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    struct handle *sender, *receiver;
    struct layout *in, *out;
    Py_ssize_t max_outputs, window;
    int needs_tags;
    if (!PyArg_ParseTuple(args, "O!O!O!O!nnp", &handle_type, &sender, &handle_type, &receiver,
                          &layout_type, &in, &layout_type, &out, &max_outputs, &window,
                          &needs_tags))
        return NULL;
    struct channel *channel = (struct channel *)type->tp_alloc(type, 0);
    if (!channel)
        return NULL;
    channel->sender = (struct handle *)Py_NewRef(sender);
    channel->receiver = (struct handle *)Py_NewRef(receiver);
    channel->in = (struct layout *)Py_NewRef(in);
    channel->out = (struct layout *)Py_NewRef(out);
    channel->line = (struct line){ .sender = sender->pointer,
                                   .receiver = receiver->pointer,
                                   .in_size = in->size,
                                   .out_size = out->size,
                                   .max_outputs = (size_t)max_outputs,
                                   .window = (size_t)window,
                                   .needs_tags = needs_tags };
    return (PyObject *)channel;
}

static void free_channel(PyObject *self)
{
    struct channel *channel = (struct channel *)self;
    Py_DECREF(channel->sender);
    Py_DECREF(channel->receiver);
    Py_DECREF(channel->in);
    Py_DECREF(channel->out);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *retire(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    struct channel *channel = (struct channel *)self;
    if (channel->is_busy)
        Py_RETURN_FALSE;
    channel->is_busy = true;
    Py_RETURN_TRUE;
}

static PyMethodDef methods[] = { { "retire", retire, METH_NOARGS }, { NULL } };

static PyMemberDef members[] = {
    { "sender", T_OBJECT, offsetof(struct channel, sender), READONLY },
    { "receiver", T_OBJECT, offsetof(struct channel, receiver), READONLY },
    { NULL },
};

PyTypeObject channel_type = { .ob_base = { PyObject_HEAD_INIT(NULL) },
                              .tp_name = "rk._core.Channel",
                              .tp_basicsize = sizeof(struct channel),
                              .tp_new = new_channel,
                              .tp_dealloc = free_channel,
                              .tp_methods = methods,
                              .tp_members = members };
