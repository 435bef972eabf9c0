#include "symbols/annotate/listings.h"

#include <inttypes.h>

#include "src/base/clock.h"
#include "symbols/demangle.h"
#include "symbols/dso/labels.h"
#include "symbols/kernel/kallsyms.h"

enum {
	MAX_LISTINGS = 32
};

static void drop(struct listings *listings, size_t index)
{
	listing_deinit(&listings->all.items[index].listing);
	vector_deinit(&listings->all.items[index].callees);
	vector_splice(&listings->all, index, 1, NULL, 0);
}

void listings_deinit(struct listings *listings)
{
	while (listings->all.count)
		drop(listings, 0);
	vector_deinit(&listings->all);
}

void listings_forget(struct listings *listings, const struct dso *dso)
{
	for (size_t i = listings->all.count; i--;)
		if (listings->all.items[i].function.dso == dso)
			drop(listings, i);
}

const struct listing *listings_get(struct listings *listings, const struct function *function, enum syntax syntax,
                                   bool *is_new)
{
	size_t oldest = 0;

	vector_for_each(cached, &listings->all) {
		if (cached->used_ns < listings->all.items[oldest].used_ns)
			oldest = (size_t)(cached - listings->all.items);
		if (cached->function.dso != function->dso || cached->function.offset != function->offset ||
		    cached->syntax != syntax)
			continue;
		cached->used_ns = now_ns();
		return cached->state == LISTING_READY ? &cached->listing : NULL;
	}
	if (listings->all.count == MAX_LISTINGS)
		drop(listings, oldest);
	vector_push(&listings->all,
	            (struct cached_listing){
			    .function = *function, .syntax = syntax, .requested_ns = now_ns(), .used_ns = now_ns() });
	*is_new = true;
	return NULL;
}

bool listings_start(struct listings *listings, const struct dso *dso, struct annotation_job *job,
                    struct sym_location *sym)
{
	for (size_t i = listings->all.count; i--;) {
		struct cached_listing *const cached = &listings->all.items[i];

		if (cached->function.dso != dso || cached->state != LISTING_WANTED)
			continue;
		*sym = dso_resolve(dso, cached->function.offset);
		cached->state = sym->symbol ? LISTING_RUNNING : LISTING_READY;
		if (!sym->symbol)
			continue;
		job->listing.address = dso_address_of(dso, cached->function.offset);
		job->listing.size = MIN(sym->symbol->size, MAX_LISTED_BYTES);
		job->syntax = cached->syntax;
		job->lines_remedy = dso_lines_remedy(dso, sym);
		if (sym->symbol->size > MAX_LISTED_BYTES)
			vector_push(&job->listing.remarks, estrdup("Only its first megabyte is shown."));
		return true;
	}
	return false;
}

static void name_target(const struct listings *listings, struct cached_listing *cached, struct instruction *instruction)
{
	struct dso *dso = cached->function.dso;
	struct sym_location sym = dso_resolve(dso, dso_offset_of(dso, instruction->target));
	struct label_buffer buffer;

	if (!sym.symbol && dso_is_kernel(dso))
		sym = dso_resolve(dso = listings->kernel, instruction->target);
	if (!sym.symbol)
		return;

	const uint64_t start = dso_function_offset(dso, sym.offset);

	/* Kernel symbols have no sizes, so an address far into one may be anything, such as a module's trampoline. */
	if (dso_is_kernel(dso) && sym.offset - start > KERNEL_STUB_SIZE)
		return;

	const char *const label = dso_symbol_label(dso, &sym, &buffer);
	AUTO_FREE char *name = sym.offset == start || dso_is_kernel(dso)
	                               ? estrdup(label)
	                               : easprintf("%s+0x%" PRIx64, label, sym.offset - start);

	instruction->target_name = strings_intern(&cached->listing.strings, name);
	instruction->callee = sym_function_id(&sym);
	vector_push(&cached->callees, (struct function){ dso, start, instruction->callee });
}

static void take_listing(const struct listings *listings, struct cached_listing *cached, struct listing *made)
{
	struct listing *const listing = &cached->listing;

	*listing = *made;
	*made = (struct listing){ 0 };
	cached->state = LISTING_READY;
	vector_for_each(instruction, &listing->instructions) {
		AUTO_FREE char *demangled = instruction->target_name ? demangle(instruction->target_name) : NULL;

		if (demangled)
			instruction->target_name = strings_intern(&listing->strings, demangled);
		if (instruction->target &&
		    (instruction->flow == FLOW_CALL || listing_find(listing, instruction->target) < 0))
			name_target(listings, cached, instruction);
	}
}

void listings_finish(struct listings *listings, const struct dso *dso, struct listing *made)
{
	vector_for_each(cached, &listings->all)
		if (cached->function.dso == dso && cached->state == LISTING_RUNNING)
			take_listing(listings, cached, made);
}

uint64_t listings_waiting_since(const struct listings *listings, const struct dso *dso)
{
	uint64_t requested_ns = now_ns();

	vector_for_each(cached, &listings->all)
		if (cached->function.dso == dso && cached->state != LISTING_READY)
			requested_ns = MIN(requested_ns, cached->requested_ns);
	return requested_ns;
}

static bool is_function(const struct function *function, struct function_id id)
{
	return function->id.dso == id.dso && function->id.symbol == id.symbol;
}

bool listings_find_function(const struct listings *listings, struct function_id id, struct function *function)
{
	vector_for_each(cached, &listings->all) {
		*function = cached->function;
		if (is_function(function, id))
			return true;
		vector_for_each(callee, &cached->callees) {
			*function = *callee;
			if (is_function(function, id))
				return true;
		}
	}
	return false;
}

/* All listings are kept while any is being viewed, as the user may go back to them. */
void listings_mark(struct listings *listings, uint64_t used_since_ns)
{
	bool is_any_used = false;

	vector_for_each(cached, &listings->all)
		is_any_used |= cached->used_ns > used_since_ns || cached->state != LISTING_READY;
	while (!is_any_used && listings->all.count)
		drop(listings, 0);
	vector_for_each(cached, &listings->all)
		dso_mark_whole(cached->function.dso);
}
