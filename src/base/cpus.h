/* Lists of CPUs, written as the kernel writes them: 0-3,8. They are kept sorted, without repeats. */
#pragma once

#include "src/base/error.h"
#include "src/base/vector.h"

enum {
	MAX_CPUS = 8192,
	NO_CPU = UINT16_MAX /* of a recorded sample that does not say */
};

/* Adds the CPUs that `text` names. */
MUST_CHECK bool cpus_parse(const char *text, id_vector *cpus, struct error *error);

MUST_CHECK bool cpus_online(id_vector *cpus, struct error *error);

/* A string to free. */
char *cpus_format(const id_vector *cpus);
