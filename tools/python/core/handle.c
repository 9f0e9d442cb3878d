/* Pointers of librk's that no thread can use once they are freed. The GIL guards their counts. */
#include "core.h"

#include <pthread.h>

static unsigned fork_generation;

static void count_fork(void)
{
    fork_generation++;
}

int watch_forks(void)
{
    if (!pthread_atfork(NULL, NULL, count_fork))
        return 0;
    PyErr_NoMemory();
    return -1;
}

PyObject *make_error(int status, const char *sentence)
{
    /* It is copied first, as any Python code may make another call that fails. */
    PyObject *text = PyUnicode_DecodeFSDefault(sentence);
    PyObject *errors = text ? PyImport_ImportModule("rk._errors") : NULL;
    PyObject *error = errors ? PyObject_CallMethod(errors, "from_code", "iO", -status, text) : NULL;
    Py_XDECREF(errors);
    Py_XDECREF(text);
    return error;
}

static PyObject *raise_sentence(int status, const char *sentence)
{
    PyObject *error = make_error(status, sentence);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    return NULL;
}

PyObject *raise_error(int status)
{
    return raise_sentence(status, rk_last_error());
}

/* The handle, or the parent, that is closed or is another process's; or NULL. */
static const struct handle *find_unusable(const struct handle *handle)
{
    while (handle && !handle->is_closed &&
           (handle->generation == fork_generation || handle->survives_fork))
        handle = handle->parent;
    return handle;
}

static void refuse(const struct handle *handle)
{
    char sentence[RK_TEXT_SIZE];
    const char *what = PyUnicode_AsUTF8(handle->what);
    if (!what)
        return;
    snprintf(sentence, sizeof sentence, "the %s %s", what,
             handle->is_closed ? "is closed"
                               : "belongs to the parent process; a forked child opens its own");
    raise_sentence(handle->is_closed ? -EBADF : -ECHILD, sentence);
}

static void count_user(struct handle *handle)
{
    for (; handle; handle = handle->parent)
        handle->users++;
}

bool handle_enter(struct handle *handle)
{
    const struct handle *unusable = find_unusable(handle);
    if (unusable)
        refuse(unusable);
    else
        count_user(handle);
    return !unusable;
}

void handle_leave(struct handle *handle)
{
    for (; handle; handle = handle->parent)
        handle->users--;
}

/* Takes the result of a function of ctypes, and raises a negative one. */
static PyObject *check_result(PyObject *result)
{
    const long status = result && PyLong_Check(result) ? PyLong_AsLong(result) : 0;
    if (status >= 0)
        return result;
    Py_DECREF(result);
    return PyErr_Occurred() ? NULL : raise_error((int)status);
}

static struct handle *as_handle(PyObject *object)
{
    return Py_IS_TYPE(object, &handle_type) ? (struct handle *)object : NULL;
}

PyObject *invoke(PyObject *Py_UNUSED(module), PyObject *const *args, Py_ssize_t count)
{
    if (count < 1)
        return PyErr_Format(PyExc_TypeError, "invoke() needs a function");
    PyObject *passed = PyTuple_New(count - 1);
    for (Py_ssize_t at = 1; passed && at < count; at++) {
        const struct handle *handle = as_handle(args[at]);
        PyObject *item = handle ? PyLong_FromVoidPtr(handle->pointer) : Py_NewRef(args[at]);
        if (item)
            PyTuple_SET_ITEM(passed, at - 1, item);
        else
            Py_CLEAR(passed);
    }
    for (Py_ssize_t at = 1; passed && at < count; at++) {
        const struct handle *unusable = find_unusable(as_handle(args[at]));
        if (unusable) {
            Py_CLEAR(passed);
            refuse(unusable);
        }
    }
    if (!passed)
        return NULL;
    for (Py_ssize_t at = 1; at < count; at++)
        count_user(as_handle(args[at]));
    PyObject *result = PyObject_Call(args[0], passed, NULL);
    for (Py_ssize_t at = 1; at < count; at++)
        handle_leave(as_handle(args[at]));
    Py_DECREF(passed);
    return check_result(result);
}

/* The wait ends, as no call can start now, and each lasts a slice or the runtime's deadline. */
static PyObject *close_handle(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    struct handle *handle = (struct handle *)self;
    if (find_unusable(handle) || handle->generation != fork_generation)
        Py_RETURN_FALSE;
    handle->is_closed = true;
    count_user(handle->parent);
    while (handle->users) {
        PyThreadState *thread = PyEval_SaveThread();
        (void)nanosleep(&(struct timespec){ .tv_nsec = RK_MS }, NULL); /* a short nap is harmless */
        PyEval_RestoreThread(thread);
    }
    PyObject *result = PyObject_CallFunction(handle->closer, "K", (uintptr_t)handle->pointer);
    handle_leave(handle->parent);
    if (!(result = check_result(result)))
        return NULL;
    Py_DECREF(result);
    Py_RETURN_TRUE;
}

static PyObject *check_handle(PyObject *self, PyObject *Py_UNUSED(nothing))
{
    if (!handle_enter((struct handle *)self))
        return NULL;
    handle_leave((struct handle *)self);
    Py_RETURN_NONE;
}

static PyObject *is_open(PyObject *self, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(!find_unusable((struct handle *)self));
}

static PyObject *get_pointer(PyObject *self, void *Py_UNUSED(closure))
{
    return PyLong_FromVoidPtr(((struct handle *)self)->pointer);
}

static PyObject *get_moved(PyObject *self, void *Py_UNUSED(closure))
{
    return PyLong_FromSize_t(((struct handle *)self)->moved);
}

static PyObject *new_handle(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    unsigned long long pointer;
    PyObject *what, *closer, *parent;
    int survives_fork = 0;
    if (!PyArg_ParseTuple(args, "KUOO|p", &pointer, &what, &closer, &parent, &survives_fork))
        return NULL;
    struct handle *handle = (struct handle *)type->tp_alloc(type, 0);
    if (!handle)
        return NULL;
    handle->pointer = (void *)(uintptr_t)pointer;
    handle->parent = as_handle(parent);
    Py_XINCREF(handle->parent);
    handle->what = Py_NewRef(what);
    handle->closer = Py_NewRef(closer);
    handle->generation = fork_generation;
    handle->survives_fork = survives_fork;
    return (PyObject *)handle;
}

static void free_handle(PyObject *self)
{
    struct handle *handle = (struct handle *)self;
    Py_XDECREF(handle->parent);
    Py_DECREF(handle->what);
    Py_DECREF(handle->closer);
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef methods[] = { { "close", close_handle, METH_NOARGS },
                                 { "check", check_handle, METH_NOARGS },
                                 { NULL } };

static PyGetSetDef properties[] = {
    { "is_open", is_open }, { "pointer", get_pointer }, { "moved", get_moved }, { NULL }
};

PyTypeObject handle_type = { .ob_base = { PyObject_HEAD_INIT(NULL) },
                             .tp_name = "rk._core.Handle",
                             .tp_basicsize = sizeof(struct handle),
                             .tp_new = new_handle,
                             .tp_dealloc = free_handle,
                             .tp_methods = methods,
                             .tp_getset = properties };
