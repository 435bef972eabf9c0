#include "src/runtimes/registry.h"

#include "config.h"
#include "src/base/text.h"
#include "src/runtimes/go/go.h"
#include "src/runtimes/java/java.h"
#include "src/runtimes/node/node.h"
#include "src/runtimes/python/python.h"

const struct runtime runtime_table[RUNTIME_COUNT] = {
	[RUNTIME_PYTHON] = { "Python",
	                     { "python", "libpython" },
	                     "PyEval_EvalCode",
	                     "From 3.12 on, python -X perf puts their names into stacks.",
	                     "[python]",
	                     &python_ops },
	[RUNTIME_JAVA] = { "JVM", { "java", "libjvm" }, "JVM_StartThread", NULL, "[java]", &java_ops },
	[RUNTIME_NODE] = { "Node", { "node", "libnode" }, "node_module_register", NULL, "[node]", &node_ops },
	[RUNTIME_PYPY] = { "PyPy", .marker = "pypy_main_startup", .advice = "PyPy's own profiler is vmprof." },
	[RUNTIME_RUBY] = { "Ruby", .marker = "rb_eval_string",
	                   .advice = "ruby --yjit-perf (3.3 on) names compiled methods, and rbspy reads all." },
	[RUNTIME_PHP] = { "PHP", .marker = "zend_execute",
	                  .advice = "With PHP's JIT on, -d opcache.jit_debug=0x10 names compiled code; phpspy reads "
	                            "all." },
	[RUNTIME_PERL] = { "Perl", .marker = "Perl_runops_standard",
	                   .advice = "perl -d:NYTProf (Devel::NYTProf) profiles Perl code." },
	[RUNTIME_GO] = { "Go", .ops = &go_ops }, /* the unwinder recognizes it, and no name or marker */
};

/* A DSO's note is 0 until it is known, and then one of these. */
enum {
	NOTE_NONE = 1,
	NOTE_FIRST_RUNTIME
};

const struct runtime *runtime_of_path(const char *path)
{
	const char *const name = basename(path);

	for (const struct runtime *runtime = runtime_table; runtime < runtime_table + RUNTIME_COUNT; runtime++)
		for (size_t i = 0; runtime->ops && i < ARRAY_SIZE(runtime->file_prefixes); i++)
			if (runtime->file_prefixes[i] && text_starts_with(name, runtime->file_prefixes[i]))
				return runtime;
	return NULL;
}

static uint8_t note_for(const struct dso *dso)
{
	for (size_t id = 0; id < RUNTIME_COUNT; id++)
		if (runtime_table[id].marker && symtab_has_name(dso_symtab(dso), runtime_table[id].marker))
			return (uint8_t)(NOTE_FIRST_RUNTIME + id);
	return NOTE_NONE;
}

const struct runtime *runtime_of_dso(struct dso *dso)
{
	uint8_t note = dso_note(dso);

	if (!note && dso_kind(dso) != DSO_FILE)
		dso_set_note(dso, note = NOTE_NONE);
	if (!note && (dso_state(dso) != DSO_LOADED || !dso_symtab(dso)->names.count))
		return dso_state(dso) == DSO_LOADED ? NULL : runtime_of_path(dso_name(dso));
	if (!note)
		dso_set_note(dso, note = note_for(dso));
	return note == NOTE_NONE ? NULL : &runtime_table[note - NOTE_FIRST_RUNTIME];
}

struct cursor runtime_bpf_object(void)
{
#ifdef HAVE_LIBBPF
	static const _Alignas(uint64_t) uint8_t object_file[] = {
#include "src/runtimes/frames.bpf.inc"
	};

	return cursor_over(object_file, sizeof(object_file));
#else
	return (struct cursor){ 0 };
#endif
}
