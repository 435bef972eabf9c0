#include "src/runtimes/python/python.h"

#include "src/base/text.h"
#include "src/runtimes/core/remote_host.h"
#include "src/runtimes/python/code.h"
#include "src/runtimes/python/scopes.h"
#include "src/runtimes/python/versions.h"
#include "src/runtimes/python/walk.h"

static void walk(struct remote *remote, const struct runtime_instance *instance)
{
	struct walk_host *const host = (struct walk_host *)remote;
	struct walk_state *const state = &remote->state;
	struct python_walk python = { 0 };

	python_begin(host, state, &python, instance);
	for (bool has_more = true; has_more;) {
		has_more = python_step(host, state, &python);
		if (state->has_description)
			walk_send_description(host, state);
	}
}

/* The prefixes also cover the parts that a compiler splits off, such as ".cold". */
static enum native_role role_of(const char *symbol)
{
	if (text_starts_with(symbol, "_PyEval_EvalFrameDefault"))
		return NATIVE_EVALUATES;
	if (text_starts_with(symbol, "py::"))
		return NATIVE_TRAMPOLINE;
	return text_starts_with(symbol, "Py") || text_starts_with(symbol, "_Py") ? NATIVE_API : NATIVE_OTHER;
}

const struct runtime_ops python_ops = {
	.probe = python_probe,
	.check = python_check,
	.walk = walk,
	.decode = python_decode,
	.qualify = python_qualify,
	.role_of = role_of,
	.lock_label = "[waiting for the GIL]",
	.lock_bytes = 224, /* four words, two mutexes and two condition variables */
};
