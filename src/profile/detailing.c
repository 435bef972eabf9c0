#include "src/profile/detailing.h"

#include <inttypes.h>

#include "src/base/text.h"
#include "src/profile/placing.h"
#include "symbols/demangle.h"

/* A stack grows only after the fault that makes it. */
#define STACK_ROOM (8 * MIB)

/* A file's variables lie no further than this from its code. */
#define FARTHEST_VARIABLE (UINT64_C(1) << 32)

static const struct mapping *find_memory(const struct tracing *tracing)
{
	const struct histogram_entry *const entry = tracing->entry;
	const struct mapping *const memory = space_find_from(&tracing->process->memory, entry->address);

	if (!memory || memory->since_ns > entry->first_ns || tracing->process->program_ns > entry->last_ns ||
	    tracing->profile->tasks.open_gaps)
		return NULL;
	return memory->start <= entry->address || (memory->start - entry->address < STACK_ROOM &&
	                                           strcmp(memory->image->path, "[stack]") == 0)
	               ? memory
	               : NULL;
}

/* The code of the file whose variable it may be. Those lie after it, but for constants, which may come first. */
static struct mapping *find_owner(const struct tracing *tracing, const struct mapping *memory)
{
	const space *const code = &tracing->process->mappings;
	const uint64_t address = tracing->entry->address;
	const struct mapping *const next = space_find_from(code, address);
	const size_t after = next ? (size_t)(next - code->items) : code->count;
	const bool is_of_file = memory && *memory->image->path == '/';

	for (size_t place = after + 1; place-- && place + 1 >= after;) {
		const struct mapping *const near = place < code->count ? &code->items[place] : NULL;

		if (near && near->image->kind == IMAGE_FILE &&
		    (is_of_file ? strcmp(near->image->path, memory->image->path) == 0
		                : address - near->start < FARTHEST_VARIABLE))
			return placing_find_mapping(tracing->profile, tracing->process, tracing->entry, near->start);
	}
	return NULL;
}

static bool find_data(const struct tracing *tracing, uint32_t *detail)
{
	const struct histogram_entry *const entry = tracing->entry;
	struct profile *const profile = tracing->profile;
	const struct mapping *const memory = find_memory(tracing);
	struct mapping *const owner = find_owner(tracing, memory);
	struct image *const image = owner ? image_original(images_locate_user(profile->images, owner, owner->start,
	                                                                      entry->key.pid, entry->key.tid)
	                                                           .image)
	                                  : NULL;

	if (image && (image->state != IMAGE_SETTLED || !images_prepare_variables(profile->images, image)) &&
	    tracing->may_wait)
		return false;

	const struct symbol *const variable =
		image ? symtab_find(&image->variables, entry->address - owner->bias) : NULL;
	const char *const name = variable ? symtab_name(&image->variables, variable) : NULL;
	AUTO_FREE char *demangled = name && may_be_mangled(name) ? demangle(name) : NULL;

	*detail = details_intern(&profile->details, entry->detail,
	                         demangled                              ? demangled
	                         : name                                 ? name
	                         : memory                               ? memory->image->path
	                         : address_is_of_kernel(entry->address) ? "[kernel]"
	                                                                : "[unknown]",
	                         name ? image->name : "");
	return true;
}

/* To free. Code without a name goes by its place in its DSO. */
static char *name_end(struct location location)
{
	struct image *const image = image_original(location.image);
	const struct place place = image_find_place(image, location.offset);
	const uint64_t within = place.offset - symtab_function_offset(&image->table, place.offset);
	struct label_buffer buffer;
	uint64_t address = location.offset;

	if (place_is_named(&place))
		return within ? easprintf("%s+0x%" PRIx64, image_symbol_label(image, &place, &buffer), within)
		              : estrdup(image_symbol_label(image, &place, &buffer));
	if (!address || !symtab_to_address(&image->table, &address))
		return estrdup(*image->name == '[' ? image->name : "[unknown]");
	return easprintf("[%.*s+0x%" PRIx64 "]", (int)strcspn(image->name + (*image->name == '['), "]"),
	                 image->name + (*image->name == '['), address);
}

static bool find_branch(const struct tracing *tracing, struct location from, uint32_t *detail)
{
	const struct histogram_entry *const entry = tracing->entry;
	struct histogram_entry target = *entry;

	target.key.ip = entry->address;
	if (entry->key.mode == MODE_USER || entry->key.mode == MODE_KERNEL)
		target.key.mode = address_is_of_kernel(entry->address) ? MODE_KERNEL : MODE_USER;

	struct location ends[] = { from, placing_locate(tracing->profile, tracing->process, &target) };
	for (size_t i = 0; i < ARRAY_SIZE(ends); i++) {
		const bool is_generated = ends[i].image->kind == IMAGE_JIT;
		struct jit_part parts[MAX_JIT_PARTS];

		if (tracing->may_wait &&
		    (is_generated ? !placing_prepare_generated(tracing->profile, tracing->process, entry)
		                  : image_original(ends[i].image)->state != IMAGE_SETTLED))
			return false;
		if (is_generated && tracing->process->jit &&
		    jit_locate(tracing->process->jit, ends[i].offset, entry->last_ns, entry->last_ns, parts) == 1)
			ends[i] = (struct location){ tracing->process->jit, parts->offset };
	}

	AUTO_FREE char *origin = name_end(ends[0]), *destination = name_end(ends[1]);
	*detail = details_intern(&tracing->profile->details, entry->detail, origin, destination);
	return true;
}

bool detailing_find(const struct tracing *tracing, struct location from, uint32_t *detail)
{
	if (tracing->entry->detail.kind == DETAIL_DATA)
		return find_data(tracing, detail);
	return tracing->entry->detail.kind != DETAIL_BRANCH || find_branch(tracing, from, detail);
}
