/* Copying between arrays and librk. A send or a receive waits for one slice at most. */
#include "core.h"

enum { BURST_BYTES = 16 << 10 };

struct sending {
    const char *messages;
    const uint64_t *keys;
    const uint32_t *lengths;
    const int64_t *times;
    size_t size, count, sent;
};

static int send_burst(rk_sender *sender, struct sending *job, int64_t timeout_ns)
{
    const size_t first = job->sent, most = Py_MAX(BURST_BYTES / job->size, 1);
    void *room;
    size_t count;
    int status = rk_reserve(sender, Py_MIN(job->count - first, most), &room, &count, timeout_ns);
    if (status)
        return status;
    memcpy(room, job->messages + first * job->size, count * job->size);
    const uint64_t *keys = job->keys ? job->keys + first : NULL;
    const uint32_t *lengths = job->lengths ? job->lengths + first : NULL;
    status = job->times ? rk_commit_timed(sender, count, keys, lengths, job->times + first)
                        : rk_commit(sender, count, keys, lengths);
    if (status)
        (void)rk_commit(sender, 0, NULL, NULL); /* the first error is the one to tell */
    else
        job->sent += count;
    return status;
}

/* A lone message goes by the call that has the GPU's fast path. */
static int send_lone(rk_sender *sender, struct sending *job, int64_t timeout_ns)
{
    const rk_send_opts opts = RK_INIT(rk_send_opts, .key = job->keys ? *job->keys : 0,
                                      .time = job->times ? *job->times : 0);
    const int status = rk_send_with(sender, &opts, job->messages,
                                    job->lengths ? *job->lengths : job->size, timeout_ns);
    job->sent = !status;
    return status;
}

/* With a timeout of 0 it sends what fits, but stops after a slice all the same. */
static int send_slice(rk_sender *sender, struct sending *job, int64_t timeout_ns)
{
    if (job->count == 1 && !job->sent)
        return send_lone(sender, job, timeout_ns);
    int status = 0;
    const int64_t began = rk_now_ns();
    for (int64_t spent = 0; !status && job->sent < job->count && spent < SLICE_NS;
         spent = rk_now_ns() - began)
        status = send_burst(sender, job, timeout_ns - spent);
    return status;
}

static PyObject *error_or_none(int status)
{
    return !status || would_wait(status) ? Py_NewRef(Py_None) : make_error(status, rk_last_error());
}

PyObject *send_some(PyObject *Py_UNUSED(module), PyObject *args)
{
    struct handle *sender;
    struct layout *layout;
    PyObject *messages, *keys, *times, *lengths;
    Py_ssize_t count, sent;
    long long timeout_ns;
    if (!PyArg_ParseTuple(args, "O!O!OOOOnnL", &handle_type, &sender, &layout_type, &layout,
                          &messages, &keys, &times, &lengths, &count, &sent, &timeout_ns))
        return NULL;
    struct sending job = { .size = layout->size, .count = (size_t)count, .sent = (size_t)sent };
    if (!read_column(messages, job.count, job.size, (const void **)&job.messages) ||
        !read_column(keys, job.count, sizeof *job.keys, (const void **)&job.keys) ||
        !read_column(times, job.count, sizeof *job.times, (const void **)&job.times) ||
        !read_column(lengths, job.count, sizeof *job.lengths, (const void **)&job.lengths) ||
        !handle_enter(sender))
        return NULL;
    PyThreadState *thread = PyEval_SaveThread();
    const int status = send_slice(sender->pointer, &job, timeout_ns);
    PyEval_RestoreThread(thread);
    handle_leave(sender);
    sender->moved += job.sent - (size_t)sent;
    return Py_BuildValue("nN", (Py_ssize_t)job.sent, error_or_none(status));
}

enum { MESSAGES, KEYS, TIMES, LENGTHS, COLUMNS };

static int receive_burst(rk_receiver *receiver, PyArrayObject **columns, size_t most, size_t *count)
{
    rk_burst burst;
    rk_info info = RK_INIT(rk_info);
    int status = rk_peek(receiver, most - *count, &burst, 0);
    if (status)
        return status;
    copy_burst(PyArray_BYTES(columns[MESSAGES]) + *count * burst.stride, &burst);
    for (size_t at = 0; !status && at < burst.count; at++, ++*count) {
        status = rk_peek_info(receiver, at, &info);
        ((uint64_t *)PyArray_DATA(columns[KEYS]))[*count] = info.key;
        ((int64_t *)PyArray_DATA(columns[TIMES]))[*count] = info.time;
        ((uint32_t *)PyArray_DATA(columns[LENGTHS]))[*count] = (uint32_t)info.length;
    }
    return status ? status : rk_release(receiver, burst.count);
}

static bool shorten(PyArrayObject *array, size_t count)
{
    npy_intp shape[NPY_MAXDIMS];
    memcpy(shape, PyArray_DIMS(array), (size_t)PyArray_NDIM(array) * sizeof *shape);
    shape[0] = (npy_intp)count;
    PyObject *none =
        PyArray_Resize(array, &(PyArray_Dims){ shape, PyArray_NDIM(array) }, 0, NPY_CORDER);
    Py_XDECREF(none);
    return none;
}

/* The messages go straight into `kept`, as Ctrl-C would drop a value that is returned. */
static PyObject *take_ready(struct handle *receiver, PyArrayObject **columns, size_t most,
                            PyObject *kept)
{
    size_t count = 0;
    int status = 0;
    if (!handle_enter(receiver))
        return NULL;
    while (!status && count < most)
        status = receive_burst(receiver->pointer, columns, most, &count);
    handle_leave(receiver);
    if (!count)
        return error_or_none(status);
    for (int at = 0; at < COLUMNS && count < most; at++)
        if (!shorten(columns[at], count))
            return NULL;
    PyObject *part =
        PyTuple_Pack(COLUMNS, columns[MESSAGES], columns[KEYS], columns[TIMES], columns[LENGTHS]);
    const bool is_kept = part && !PyList_Append(kept, part);
    Py_XDECREF(part);
    if (!is_kept)
        return NULL;
    receiver->moved += count;
    return error_or_none(status);
}

/* Takes nothing, so that a signal which ends the wait loses no message. */
static bool await_output(struct handle *handle, int64_t timeout_ns)
{
    rk_receiver *receiver = handle->pointer;
    if (!handle_enter(handle))
        return false;
    if (rk_wait_any(NULL, 0, &receiver, 1, 0) == -EAGAIN) {
        PyThreadState *thread = PyEval_SaveThread();
        (void)rk_wait_any(NULL, 0, &receiver, 1, timeout_ns); /* rk_peek() gives its errors too */
        PyEval_RestoreThread(thread);
    }
    handle_leave(handle);
    return !PyErr_CheckSignals();
}

PyObject *receive_some(PyObject *Py_UNUSED(module), PyObject *args)
{
    static const int types[] = { [KEYS] = NPY_UINT64, [TIMES] = NPY_INT64, [LENGTHS] = NPY_UINT32 };
    struct handle *receiver;
    struct layout *layout;
    PyObject *kept;
    npy_intp most;
    long long timeout_ns;
    if (!PyArg_ParseTuple(args, "O!O!O!nL", &handle_type, &receiver, &layout_type, &layout,
                          &PyList_Type, &kept, &most, &timeout_ns) ||
        (timeout_ns > 0 && !await_output(receiver, timeout_ns)))
        return NULL;
    PyArrayObject *columns[COLUMNS] = { layout_array(layout, (size_t)most) };
    for (int at = KEYS; at < COLUMNS && columns[at - 1]; at++)
        columns[at] = (PyArrayObject *)PyArray_SimpleNew(1, &most, types[at]);
    PyObject *result =
        columns[COLUMNS - 1] ? take_ready(receiver, columns, (size_t)most, kept) : NULL;
    for (int at = 0; at < COLUMNS; at++)
        Py_XDECREF(columns[at]);
    return result;
}

struct export
{
    FILE *rows;
    size_t state_size;
};

static int write_row(void *context, uint64_t key, const void *state)
{
    const struct export *export = context;
    if (fwrite(&key, sizeof key, 1, export->rows) &&
        fwrite(state, export->state_size, 1, export->rows))
        return 0;
    return -ENOMEM;
}

PyObject *export_state(PyObject *Py_UNUSED(module), PyObject *args)
{
    struct handle *actor;
    struct layout *state;
    char *bytes = NULL;
    size_t size = 0;
    if (!PyArg_ParseTuple(args, "O!O!", &handle_type, &actor, &layout_type, &state) ||
        !handle_enter(actor))
        return NULL;
    struct export export = { open_memstream(&bytes, &size), state->size };
    PyThreadState *thread = PyEval_SaveThread();
    int status = export.rows ? rk_export_state(actor->pointer, write_row, &export) : -ENOMEM;
    if (export.rows && fclose(export.rows) && !status)
        status = -ENOMEM;
    PyEval_RestoreThread(thread);
    handle_leave(actor);
    PyObject *rows = status == -ENOMEM ? PyErr_NoMemory()
                     : status          ? raise_error(status)
                                       : PyBytes_FromStringAndSize(bytes, (Py_ssize_t)size);
    free(bytes);
    return rows;
}
