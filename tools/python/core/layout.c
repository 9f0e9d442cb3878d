/* Arrays of a port's messages. What is not laid out right already goes to rk/_convert.py. */
#include "core.h"

static bool has_dtype(PyArrayObject *array, PyArray_Descr *dtype)
{
    return dtype &&
           (PyArray_DESCR(array) == dtype || PyArray_EquivTypes(PyArray_DESCR(array), dtype));
}

static bool holds_messages(const struct layout *layout, PyObject *value)
{
    PyArrayObject *array = (PyArrayObject *)value;
    if (!PyArray_CheckExact(value) || !PyArray_IS_C_CONTIGUOUS(array))
        return false;
    if (PyArray_TYPE(array) == NPY_VOID && has_dtype(array, layout->dtype))
        return PyArray_NDIM(array) <= 1;
    const PyArray_Dims *shape = &layout->plain_shape;
    const int leading = PyArray_NDIM(array) - shape->len;
    return (leading == 0 || leading == 1) && has_dtype(array, layout->plain) &&
           PyArray_CompareLists(PyArray_DIMS(array) + leading, shape->ptr, shape->len);
}

PyArrayObject *layout_pack(struct layout *layout, PyObject *value)
{
    /* A scalar of NumPy's is what indexing an array of messages gives. */
    PyObject *packed = !PyArray_CheckExact(value) && PyArray_IsScalar(value, Generic)
                           ? PyArray_FromScalar(value, NULL)
                           : Py_NewRef(value);
    if (!packed || holds_messages(layout, packed))
        return (PyArrayObject *)packed;
    Py_SETREF(packed, PyObject_CallOneArg(layout->convert, value));
    if (packed && !holds_messages(layout, packed)) {
        Py_DECREF(packed);
        PyErr_SetString(PyExc_TypeError, "the value could not be laid out as messages");
        return NULL;
    }
    return (PyArrayObject *)packed;
}

PyArrayObject *layout_array(const struct layout *layout, size_t count)
{
    Py_INCREF(layout->dtype);
    return (PyArrayObject *)PyArray_SimpleNewFromDescr(1, &(npy_intp){ (npy_intp)count },
                                                       layout->dtype);
}

bool read_column(PyObject *column, size_t count, size_t size, const void **items)
{
    PyArrayObject *array = (PyArrayObject *)column;
    *items = NULL;
    if (column == Py_None)
        return true;
    if (!PyArray_Check(column) || !PyArray_IS_C_CONTIGUOUS(array) ||
        (size_t)PyArray_NBYTES(array) != count * size) {
        PyErr_SetString(PyExc_ValueError, "an array does not have one item for each message");
        return false;
    }
    *items = PyArray_DATA(array);
    return true;
}

void copy_burst(char *to, const rk_burst *burst)
{
    memcpy(to, burst->messages, burst->count * burst->stride);
    for (size_t at = 0; at < burst->count; at++) {
        const size_t length = burst->envelopes[at].length;
        if (length < burst->stride)
            memset(to + at * burst->stride + length, 0, burst->stride - length);
    }
}

static PyObject *pack(PyObject *self, PyObject *value)
{
    return (PyObject *)layout_pack((struct layout *)self, value);
}

static PyObject *new_layout(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *dtype, *plain, *shape, *convert;
    if (!PyArg_ParseTuple(args, "O!OOO", &PyArrayDescr_Type, &dtype, &plain, &shape, &convert))
        return NULL;
    struct layout *layout = (struct layout *)type->tp_alloc(type, 0);
    if (!layout)
        return NULL;
    layout->dtype = (PyArray_Descr *)Py_NewRef(dtype);
    layout->size = (size_t)PyDataType_ELSIZE(layout->dtype);
    layout->plain = PyArray_DescrCheck(plain) ? (PyArray_Descr *)Py_NewRef(plain) : NULL;
    layout->convert = Py_NewRef(convert);
    if (!PyArray_IntpConverter(shape, &layout->plain_shape))
        Py_CLEAR(layout);
    return (PyObject *)layout;
}

static void free_layout(PyObject *self)
{
    struct layout *layout = (struct layout *)self;
    Py_DECREF(layout->dtype);
    Py_XDECREF(layout->plain);
    Py_DECREF(layout->convert);
    PyDimMem_FREE(layout->plain_shape.ptr);
    Py_TYPE(self)->tp_free(self);
}

static PyMethodDef methods[] = { { "pack", pack, METH_O }, { NULL } };

PyTypeObject layout_type = { .ob_base = { PyObject_HEAD_INIT(NULL) },
                             .tp_name = "rk._core.Layout",
                             .tp_basicsize = sizeof(struct layout),
                             .tp_new = new_layout,
                             .tp_dealloc = free_layout,
                             .tp_methods = methods };
