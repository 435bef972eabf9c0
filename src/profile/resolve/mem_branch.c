#include "src/profile/resolve/mem_branch.h"

#include <inttypes.h>

#include "src/base/text.h"
#include "src/profile/resolve/sample.h"
#include "symbols/demangle.h"

/* A stack grows only after the fault that makes it. */
#define STACK_ROOM (8 * MIB)

/* A file's variables lie no further than this from its code. */
#define FARTHEST_VARIABLE (UINT64_C(1) << 32)

static const struct mapping *find_memory(const struct resolve_context *tracing)
{
	const struct histogram_entry *const entry = tracing->entry;
	const struct mapping *const memory = address_space_find_from(&tracing->process->memory, entry->address);

	if (!memory || memory->since_ns > entry->first_ns || tracing->process->program_ns > entry->last_ns ||
	    tracing->profile->tasks.open_gaps)
		return NULL;
	return memory->start <= entry->address || (memory->start - entry->address < STACK_ROOM &&
	                                           strcmp(memory->dso->path, "[stack]") == 0)
	               ? memory
	               : NULL;
}

/* The code of the file whose variable it may be. Those lie after it, but for constants, which may come first. */
static struct mapping *find_owner(const struct resolve_context *tracing, const struct mapping *memory)
{
	const address_space *const code = &tracing->process->mappings;
	const uint64_t address = tracing->entry->address;
	const struct mapping *const next = address_space_find_from(code, address);
	const size_t after = next ? (size_t)(next - code->items) : code->count;
	const bool is_of_file = memory && *memory->dso->path == '/';

	for (size_t place = after + 1; place-- && place + 1 >= after;) {
		const struct mapping *const near = place < code->count ? &code->items[place] : NULL;

		if (near && near->dso->kind == DSO_FILE &&
		    (is_of_file ? strcmp(near->dso->path, memory->dso->path) == 0
		                : address - near->start < FARTHEST_VARIABLE))
			return resolve_mapping(tracing->profile, tracing->process, tracing->entry, near->start);
	}
	return NULL;
}

static bool find_data(const struct resolve_context *tracing, uint32_t *detail)
{
	const struct histogram_entry *const entry = tracing->entry;
	struct profile *const profile = tracing->profile;
	const struct mapping *const memory = find_memory(tracing);
	struct mapping *const owner = find_owner(tracing, memory);
	struct dso *const dso = owner ? dso_canonical(dso_cache_locate_user(profile->dsos, owner, owner->start,
	                                                                    entry->key.pid, entry->key.tid)
	                                                      .dso)
	                              : NULL;

	if (dso && (dso->state != DSO_SETTLED || !dso_cache_prepare_variables(profile->dsos, dso)) && tracing->may_wait)
		return false;

	const struct symbol *const variable = dso ? symtab_find(&dso->variables, entry->address - owner->bias) : NULL;
	const char *const name = variable ? symtab_name(&dso->variables, variable) : NULL;
	AUTO_FREE char *demangled = name && may_be_mangled(name) ? demangle(name) : NULL;

	*detail = sample_attrs_intern(&profile->details, entry->detail,
	                              demangled                              ? demangled
	                              : name                                 ? name
	                              : memory                               ? memory->dso->path
	                              : address_is_of_kernel(entry->address) ? "[kernel]"
	                                                                     : "[unknown]",
	                              name ? dso->name : "");
	return true;
}

/* To free. Code without a name goes by its place in its DSO. */
static char *name_end(struct dso_offset location)
{
	struct dso *const dso = dso_canonical(location.dso);
	const struct sym_location sym = dso_resolve(dso, location.offset);
	const uint64_t within = sym.offset - symtab_function_offset(&dso->table, sym.offset);
	struct label_buffer buffer;
	uint64_t address = location.offset;

	if (sym_is_named(&sym))
		return within ? easprintf("%s+0x%" PRIx64, dso_symbol_label(dso, &sym, &buffer), within)
		              : estrdup(dso_symbol_label(dso, &sym, &buffer));
	if (!address || !symtab_to_address(&dso->table, &address))
		return estrdup(*dso->name == '[' ? dso->name : "[unknown]");
	return easprintf("[%.*s+0x%" PRIx64 "]", (int)strcspn(dso->name + (*dso->name == '['), "]"),
	                 dso->name + (*dso->name == '['), address);
}

static bool find_branch(const struct resolve_context *tracing, struct dso_offset from, uint32_t *detail)
{
	const struct histogram_entry *const entry = tracing->entry;
	struct histogram_entry target = *entry;

	target.key.ip = entry->address;
	if (entry->key.mode == MODE_USER || entry->key.mode == MODE_KERNEL)
		target.key.mode = address_is_of_kernel(entry->address) ? MODE_KERNEL : MODE_USER;

	struct dso_offset ends[] = { from, resolve_address(tracing->profile, tracing->process, &target) };
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		const bool is_generated = ends[i].dso->kind == DSO_JIT;
		struct jit_part parts[MAX_JIT_PARTS];

		if (tracing->may_wait && (is_generated ? !resolve_prepare_jit(tracing->profile, tracing->process, entry)
		                                       : dso_canonical(ends[i].dso)->state != DSO_SETTLED))
			return false;
		if (is_generated && tracing->process->jit &&
		    jit_locate(tracing->process->jit, ends[i].offset, entry->last_ns, entry->last_ns, parts) == 1)
			ends[i] = (struct dso_offset){ tracing->process->jit, parts->offset };
	}

	AUTO_FREE char *origin = name_end(ends[0]), *destination = name_end(ends[1]);
	*detail = sample_attrs_intern(&tracing->profile->details, entry->detail, origin, destination);
	return true;
}

bool resolve_mem_branch(const struct resolve_context *tracing, struct dso_offset from, uint32_t *detail)
{
	if (tracing->entry->detail.kind == SAMPLE_ATTR_DATA)
		return find_data(tracing, detail);
	return tracing->entry->detail.kind != SAMPLE_ATTR_BRANCH || find_branch(tracing, from, detail);
}
