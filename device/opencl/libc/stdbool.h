/* OpenCL C has bool, true and false as keywords. */
