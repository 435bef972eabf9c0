/*
 * Turns an archive into requests for Pyroscope's /ingest. Its distributor takes the service from the request alone, so
 * each service gets its own. The bodies are plain pprof files within its default limits, with stacks and program names
 * and nothing else of a task. The same archive always gives the same bodies.
 */
#pragma once

#include "config.h"
#include "src/profile/archive/archive.h"

struct pyroscope_body {
	char *query; /* of the URL, encoded */
	char *bytes;
	size_t size;
};

typedef VECTOR(struct pyroscope_body) pyroscope_body_vector;

#ifdef HAVE_PPROF
pyroscope_body_vector pyroscope_bodies_create(const struct archive *archive);
#else
static inline pyroscope_body_vector pyroscope_bodies_create(UNUSED const struct archive *archive)
{
	return (pyroscope_body_vector){ 0 };
}
#endif

static inline void pyroscope_bodies_deinit(pyroscope_body_vector *bodies)
{
	vector_for_each(body, bodies) {
		free(body->query);
		free(body->bytes);
	}
	vector_deinit(bodies);
}
