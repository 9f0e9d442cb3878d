/* rk._core: the parts of the Python package that must be fast, or atomic. rk/_core.pyi describes
 * them. Every function here needs the GIL. */
#ifndef RK_PYTHON_CORE_H
#define RK_PYTHON_CORE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_25_API_VERSION
#define NPY_TARGET_VERSION NPY_1_25_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL rk_numpy_api
#ifndef IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <rk/rk.h>
#include <stdbool.h>

/* A wait is made of calls no longer than this. Between them it sees Ctrl-C and close(). */
#define SLICE_NS (50 * RK_MS)

/* ---- handle.c ---- */

struct handle {
    PyObject ob_base;
    void *pointer;
    struct handle *parent; /* whose closing frees this pointer too; or NULL */
    PyObject *what, *closer;
    size_t users; /* calls in progress, with those on its children */
    size_t moved; /* messages sent or received; Ctrl-C could keep Python from counting the last */
    unsigned generation;
    bool is_closed;
    bool survives_fork; /* it is only memory, which a child may use and never frees */
};

extern PyTypeObject handle_type;

int watch_forks(void);

/* Between these two the pointer stays valid, also without the GIL. No Python code may run there, as
 * a signal handler that called close() would wait for ever. The first fails with an exception. */
bool handle_enter(struct handle *handle);
void handle_leave(struct handle *handle);

/* An rk.Error for a negative errno, and the same raised with rk_last_error(), returning NULL. */
PyObject *make_error(int status, const char *sentence);
PyObject *raise_error(int status);

static inline bool would_wait(int status)
{
    return status == -EAGAIN || status == -ETIMEDOUT;
}

PyObject *invoke(PyObject *module, PyObject *const *args, Py_ssize_t count);

/* ---- layout.c ---- */

struct layout {
    PyObject ob_base;
    PyArray_Descr *dtype;
    size_t size;
    /* If a message is one number or one array, the dtype and the shape of that. */
    PyArray_Descr *plain;
    PyArray_Dims plain_shape;
    PyObject *convert;
};

extern PyTypeObject layout_type;

/* A contiguous array whose bytes are messages. */
PyArrayObject *layout_pack(struct layout *layout, PyObject *value);
PyArrayObject *layout_array(const struct layout *layout, size_t count);

/* Takes None, for NULL, or a contiguous array of `count` items of `size` bytes. */
bool read_column(PyObject *column, size_t count, size_t size, const void **items);

/* Copies its messages, and zeroes what lies beyond the length of each. */
void copy_burst(char *to, const rk_burst *burst);

/* ---- transfer.c ---- */

PyObject *send_some(PyObject *module, PyObject *args);
PyObject *receive_some(PyObject *module, PyObject *args);
PyObject *export_state(PyObject *module, PyObject *args);

/* ---- channel.c ---- */

extern PyTypeObject channel_type;

PyObject *call_one(PyObject *module, PyObject *const *args, Py_ssize_t count);
PyObject *call_many(PyObject *module, PyObject *args);

#endif
