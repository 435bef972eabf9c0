/* Parses and formats CPU lists in the kernel's notation, such as 0-3,8. A list is sorted and has no duplicates. */
#pragma once

#include "src/base/error.h"
#include "src/base/vector.h"

enum {
	MAX_CPUS = 8192,
	NO_CPU = UINT16_MAX /* the CPU of a recorded sample without PERF_SAMPLE_CPU */
};

/* Adds the CPUs that `text` names to `cpus`. */
MUST_CHECK bool cpus_parse(const char *text, id_vector *cpus, struct error *error);

/* Adds the CPUs that are online to `cpus`. */
MUST_CHECK bool cpus_online(id_vector *cpus, struct error *error);

/* Returns the list as text. The caller frees it. */
char *cpus_format(const id_vector *cpus);
