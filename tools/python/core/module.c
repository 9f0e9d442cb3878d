#define IMPORTS_NUMPY
#include "core.h"

static PyMethodDef functions[] = {
    { "invoke", (PyCFunction)(void (*)(void))invoke, METH_FASTCALL },
    { "send", send_some, METH_VARARGS },
    { "receive", receive_some, METH_VARARGS },
    { "export_state", export_state, METH_VARARGS },
    { "call", (PyCFunction)(void (*)(void))call_one, METH_FASTCALL },
    { "map", call_many, METH_VARARGS },
    { NULL },
};

static PyModuleDef definition = { PyModuleDef_HEAD_INIT, .m_name = "rk._core", .m_size = -1,
                                  .m_methods = functions };

PyMODINIT_FUNC PyInit__core(void)
{
    if (PyArray_ImportNumPyAPI() || watch_forks())
        return NULL;
    PyObject *module = PyModule_Create(&definition);
    if (module &&
        (PyModule_AddType(module, &handle_type) || PyModule_AddType(module, &layout_type) ||
         PyModule_AddType(module, &channel_type) || PyModule_AddIntMacro(module, SLICE_NS)))
        Py_CLEAR(module);
    return module;
}
