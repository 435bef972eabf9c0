#include "src/profile/resolve/variable.h"

#include "symbols/demangle.h"

/* A file's variables lie no further than this from its code. */
#define FARTHEST_VARIABLE (UINT64_C(1) << 32)

/*
 * Returns the code mapping of the file that may hold the variable at the address. Variables follow their file's
 * code, except for constants, which may precede it.
 */
static struct mapping *find_variable_dso(const struct resolve_context *context, uint64_t address,
                                         const struct mapping *memory)
{
	const address_space *const code = &context->process->mappings;
	const struct mapping *const next = address_space_find_from(code, address);
	const size_t after = next ? (size_t)(next - code->items) : code->count;
	const bool is_of_file = memory && *dso_path(memory->dso) == '/';

	for (size_t index = after + 1; index-- && index + 1 >= after;) {
		const struct mapping *const near = index < code->count ? &code->items[index] : NULL;

		if (near && dso_kind(near->dso) == DSO_FILE &&
		    (is_of_file ? strcmp(dso_path(near->dso), dso_path(memory->dso)) == 0
		                : address - near->start < FARTHEST_VARIABLE))
			return resolve_mapping(context, near->start);
	}
	return NULL;
}

bool resolve_variable(const struct resolve_context *context, uint64_t address, const struct mapping *memory,
                      struct variable *variable)
{
	const struct histogram_key *const key = &context->entry->key;
	struct mapping *const code = find_variable_dso(context, address, memory);
	struct dso *const dso = code ? dso_canonical(dso_cache_locate_user(context->resolver->store->dsos, code,
	                                                                   code->start, key->pid, key->tid)
	                                                     .dso)
	                             : NULL;

	variable->name = NULL;
	if (dso && (dso_state(dso) != DSO_LOADED || !dso_prepare(dso, SECTION_VARIABLES)) &&
	    resolve_may_wait_for_files(context))
		return false;

	const struct symbol *const symbol = dso ? symtab_find(dso_variables(dso), address - code->bias) : NULL;
	const char *const name = symbol ? symtab_name(dso_variables(dso), symbol) : NULL;
	char *const demangled = name && may_be_mangled(name) ? demangle(name) : NULL;
	uint64_t in_file = dso ? address - code->bias : 0;

	if (name && symtab_to_address(dso_variables(dso), &in_file))
		*variable = (struct variable){ demangled ? demangled : estrdup(name), dso, in_file - symbol->start,
			                       symbol->size };
	return true;
}
