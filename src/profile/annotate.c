#include "src/profile/annotate.h"

#include <strings.h>

#include "src/base/typo.h"
#include "src/profile/rows/metric_values.h"

struct annotator {
	const struct store *store;
	struct snapshot *snapshot;
	struct annotation *annotation;
	struct aggregate *aggregate; /* the function's samples, by address */
	size_t tally_count;          /* the number of tallies in an entry */
};

/*
 * Returns 2 if the label is the name, 1 if it differs only in letter case, and otherwise 0. A C++ function may be named
 * without its parameters.
 */
static uint32_t match_score(const char *label, const char *name)
{
	const size_t length = strlen(name);

	if (strncasecmp(label, name, length) != 0 || (label[length] && label[length] != '('))
		return 0;
	return strncmp(label, name, length) == 0 ? 2 : 1;
}

static uint32_t alias_match_score(struct dso *dso, const struct sym_location *sym, const char *name)
{
	AUTO_FREE char *aliases = dso_aliases(dso, sym);
	uint32_t best = 0;

	for_each_alias(alias, aliases)
		best = MAX(best, match_score(alias, name));
	return best;
}

/*
 * Finds the function that best matches the requested name; among equals, the one with most samples. Adds a notice if
 * there is none.
 */
static bool find_by_name(struct aggregate_cache *aggregates, struct snapshot *snapshot, struct function_id *id)
{
	const char *const name = snapshot->query.annotate.name;
	struct query query = snapshot->query;
	string_vector labels = { 0 };
	struct label_buffer buffer;
	uint64_t best_count = 0;
	uint32_t best = 0;

	query.keys = KEYS_SYMBOL;
	query.calls.shape = CALLS_NONE;
	query.hides_callers = false;
	const struct aggregate *const aggregate =
		aggregate_cache_get(aggregates, &query, (struct span){ snapshot->from_ns, snapshot->to_ns });
	map_for_each(const struct aggregate_entry, entry, &aggregate->entries.all) {
		struct dso *const dso = dso_canonical(entry->label_cell.dso);
		const struct sym_location sym = dso_resolve(dso, entry->label_cell.offset);
		const char *const label = dso_symbol_label(dso, &sym, &buffer);
		const uint32_t match = entry_is_row(aggregate, entry)
		                               ? MAX(match_score(label, name), alias_match_score(dso, &sym, name))
		                               : 0;

		vector_push(&labels, estrndup(label, strcspn(label, "(")));
		if (!match || match < best ||
		    (match == best && entry->tallies[snapshot->sort_index].count <= best_count))
			continue;
		best = match;
		best_count = entry->tallies[snapshot->sort_index].count;
		*id = (struct function_id){ sym.dso_id, sym.symbol_id };
	}

	const char *const nearest = best ? NULL : typo_nearest(name, &labels);
	if (!best)
		notices_add(&snapshot->notices, NOTICE_ANNOTATION, "No function '%s' has samples in this window.%s%s%s",
		            name, nearest ? " Did you mean '" : "", nearest ? nearest : "", nearest ? "'?" : "");
	string_vector_deinit(&labels);

	return best;
}

static uint64_t address_of(const struct annotator *annotator, const struct aggregate_entry *entry)
{
	return entry_id(&annotator->aggregate->entries, entry).parts[KEY_ADDRESS];
}

static uint64_t version_of(const struct annotator *annotator, const struct aggregate_entry *entry)
{
	return address_of(annotator, entry) >> 32;
}

/*
 * Generated code can have several versions under one name. Returns an entry of the hottest version, by a majority vote,
 * or NULL if there are no samples.
 */
static const struct aggregate_entry *find_dominant(const struct annotator *annotator)
{
	const struct aggregate_entry *dominant = NULL;
	uint64_t margin = 0;

	map_for_each(const struct aggregate_entry, entry, &annotator->aggregate->entries.all) {
		const uint64_t votes = MAX(entry->tallies[annotator->snapshot->sort_index].count, entry->inclusive);

		if (!entry_is_row(annotator->aggregate, entry))
			continue;
		if (dominant && version_of(annotator, dominant) == version_of(annotator, entry)) {
			margin += votes;
		} else if (dominant && margin >= votes) {
			margin -= votes;
		} else {
			dominant = entry;
			margin = votes - margin;
		}
	}
	return dominant;
}

static void add_tallies(struct annotator *annotator, struct annotation_values *figures,
                        const struct aggregate_entry *entry)
{
	const size_t size = annotator->tally_count * sizeof(struct tally);

	if (!figures->tallies)
		figures->tallies = memset(snapshot_allocate(annotator->snapshot, size), 0, size);
	figures->inclusive += entry ? entry->inclusive : 0;
	for (size_t i = 0; entry && i < annotator->tally_count; i++) {
		figures->tallies[i].samples += entry->tallies[i].samples;
		figures->tallies[i].count += entry->tallies[i].count;
		figures->tallies[i].squares += entry->tallies[i].squares;
	}
}

static void finish_figures(struct annotator *annotator, struct annotation_values *figures)
{
	const size_t sort_index = annotator->snapshot->sort_index;

	if (!figures->tallies)
		return;
	figures->percent =
		percent_of(figures->tallies[sort_index].count, annotation_whole(annotator->snapshot, sort_index));
	struct estimate *const metrics =
		snapshot_allocate(annotator->snapshot, annotator->snapshot->metrics.count * sizeof(*metrics));
	metric_values_estimate(annotator->aggregate, figures->tallies, annotator->snapshot, metrics);
	figures->metrics = metrics;
}

static const char *intern(struct annotator *annotator, const char *text)
{
	return strings_intern(&annotator->annotation->listing.strings, text);
}

static void copy_listing(struct annotator *annotator, const struct listing *from)
{
	struct annotation *const annotation = annotator->annotation;
	struct listing *const to = &annotation->listing;

	to->address = from->address;
	to->size = from->size;
	to->is_interpreted = from->is_interpreted;
	vector_append(&to->instructions, from->instructions.items, from->instructions.count);
	vector_append(&to->lines, from->lines.items, from->lines.count);
	vector_for_each(instruction, &to->instructions) {
		instruction->text = intern(annotator, instruction->text);
		instruction->target_name = intern(annotator, instruction->target_name);
	}
	vector_for_each(line, &to->lines) {
		line->file = intern(annotator, line->file);
		line->inlined = intern(annotator, line->inlined);
		line->text = intern(annotator, line->text);
	}
	vector_for_each(remark, &from->remarks)
		notices_add(&annotator->snapshot->notices, NOTICE_ANNOTATION, "%s", *remark);
	annotation->instruction_values = ecalloc(to->instructions.count + 1, sizeof(struct annotation_values));
	annotation->line_values = ecalloc(to->lines.count + 1, sizeof(struct annotation_values));
}

/* Without its source, an interpreted function shows only the lines that have samples. */
static struct annotation_values *line_values_of(struct annotator *annotator, const struct aggregate_entry *entry)
{
	struct annotation *const annotation = annotator->annotation;
	const uint32_t index = (uint32_t)address_of(annotator, entry) - 1;

	if (index >= annotation->listing.lines.count)
		return NULL;
	annotation->listing.lines.items[index].has_code = true;
	return &annotation->line_values[index];
}

/* Adds each entry to its instruction and its line. The listing is of the version of `dominant`. */
static void attribute_samples(struct annotator *annotator, const struct aggregate_entry *dominant)
{
	struct annotation *const annotation = annotator->annotation;
	const struct listing *const listing = &annotation->listing;
	struct annotation_values elsewhere = { 0 };

	add_tallies(annotator, &annotation->whole, NULL);
	map_for_each(const struct aggregate_entry, entry, &annotator->aggregate->entries.all) {
		if (!entry_is_row(annotator->aggregate, entry))
			continue;

		const int64_t index =
			version_of(annotator, entry) == version_of(annotator, dominant)
				? listing_find(listing, listing->address + (uint32_t)address_of(annotator, entry))
				: -1;
		add_tallies(annotator, &annotation->whole, entry);

		struct annotation_values *const own = listing->is_interpreted ? line_values_of(annotator, entry)
		                                      : index < 0             ? NULL
		                                                              : &annotation->instruction_values[index];
		add_tallies(annotator, own ? own : &elsewhere, entry);
		if (index >= 0 && listing->instructions.items[index].line >= 0)
			add_tallies(annotator, &annotation->line_values[listing->instructions.items[index].line],
			            entry);
	}
	finish_figures(annotator, &annotation->whole);
	finish_figures(annotator, &elsewhere);
	for (size_t i = 0; i < listing->instructions.count; i++)
		finish_figures(annotator, &annotation->instruction_values[i]);
	for (size_t i = 0; i < listing->lines.count; i++)
		finish_figures(annotator, &annotation->line_values[i]);
	if (elsewhere.percent >= 0.05 && !listing_is_empty(listing))
		notices_add(&annotator->snapshot->notices, NOTICE_ANNOTATION,
		            "%.1f%% of its samples are on no line: they are in other versions of it, or lost their "
		            "address to stay within --memory.",
		            elsewhere.percent);
}

/* Adds notices on debuginfo downloads and on skid. Software events other than clocks have no skid. */
static void add_hints(const struct annotation_cache *annotations, struct snapshot *snapshot,
                      const struct function *function)
{
	const struct event *const event = &snapshot->events.items[snapshot->sort_index].event;
	AUTO_FREE char *download = annotation_cache_describe_download(annotations, function->dso);

	if (download)
		notices_add(&snapshot->notices, NOTICE_ANNOTATION, "%s", download);
	if (snapshot->annotation->listing.instructions.count &&
	    (event_is_clock(event) || (!event_is_software(event) && !event->encodings->precision)))
		notices_add(&snapshot->notices, NOTICE_SKID,
		            "%sSkid: a sample often lands just after the instruction that caused it.",
		            event_is_clock(event) ? "" : "Add :P to the event for closer samples. ");
}

static void fill_annotation(struct annotator *annotator, const struct function *function,
                            const struct aggregate_entry *dominant)
{
	struct annotation_cache *const annotations = dso_cache_annotations(annotator->store->dsos);
	struct annotation *const annotation = annotator->annotation;
	const struct sym_location sym = dso_resolve(function->dso, function->offset);
	const struct listing *const listing =
		sym.symbol ? annotation_cache_listing(annotations, function, annotator->snapshot->query.annotate.syntax)
			   : NULL;
	AUTO_FREE char *reason = sym.symbol ? NULL : dso_explain(function->dso);
	AUTO_FREE char *progress =
		sym.symbol && !listing ? annotation_cache_progress(annotations, function->dso) : NULL;
	struct label_buffer buffer;

	annotation->id = function->id;
	annotation->symbol = intern(annotator, dso_symbol_label(function->dso, &sym, &buffer));
	annotation->dso = intern(annotator, dso_label(function->dso, &sym, &buffer));
	copy_listing(annotator, listing ? listing : &(struct listing){ 0 });
	attribute_samples(annotator, dominant);
	if (progress)
		notices_add(&annotator->snapshot->notices, NOTICE_ANNOTATION, "%s", progress);
	if (!sym.symbol)
		notices_add(&annotator->snapshot->notices, NOTICE_ANNOTATION,
		            "These samples are in no known function. %s", reason ? reason : "");
	add_hints(annotations, annotator->snapshot, function);
}

void annotate_function(const struct store *store, struct aggregate_cache *aggregates, struct snapshot *snapshot)
{
	struct annotator annotator = { .store = store, .snapshot = snapshot };
	struct function function = { .id = snapshot->query.annotate.id };
	struct query query = snapshot->query;

	if (query.annotate.name && !find_by_name(aggregates, snapshot, &function.id))
		return;
	query.keys = BIT(KEY_ADDRESS);
	query.is_interactive = query.hides_callers = false;
	query.calls.shape = CALLS_NONE;
	query.zoom.matches_any_frame = true;
	query.zoom.keys = (query.zoom.keys & ~KEYS_CODE) | KEYS_SYMBOL;
	query.zoom.id.parts[KEY_LINE] = query.zoom.id.parts[KEY_INLINE] = 0;
	query.zoom.id.parts[KEY_DSO] = function.id.dso;
	query.zoom.id.parts[KEY_SYMBOL] = function.id.symbol;
	annotator.aggregate =
		aggregate_cache_get(aggregates, &query, (struct span){ snapshot->from_ns, snapshot->to_ns });
	annotator.tally_count = annotator.aggregate->event_sets.count * snapshot->events.count;

	const struct aggregate_entry *const dominant = find_dominant(&annotator);
	if (dominant) {
		function.dso = dso_canonical(dominant->label_cell.dso);
		function.offset = dso_function_offset(function.dso, dominant->label_cell.offset);
	}
	if (dominant || annotation_cache_find_function(dso_cache_annotations(store->dsos), function.id, &function)) {
		annotator.annotation = snapshot->annotation = ecalloc(1, sizeof(struct annotation));
		fill_annotation(&annotator, &function, dominant);
	} else {
		notices_add(&snapshot->notices, NOTICE_ANNOTATION, "This function has no samples in the window.");
	}
}
