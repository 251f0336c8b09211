/* datatypes.h: looking into derived datatypes. */
#pragma once
#include <skampi/module.h>

/* The one predefined type that `type` is, or is built from; else MPI_DATATYPE_NULL. */
SKAMPI_API MPI_Datatype skampi_element_type(MPI_Datatype type);
