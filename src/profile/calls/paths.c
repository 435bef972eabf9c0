#include "src/profile/calls/paths.h"

#include "src/profile/keys/code_keys.h"

/* Some of the `expansions`: a function, and those that are inlined into it at one place. */
struct run {
	uint32_t start, length;
};

struct known_callee {
	struct function_id id;
	uint32_t place;
	struct run alone;
};

struct pathfinder {
	const struct store *store;
	struct snapshot *snapshot;
	struct calls *calls;
	struct pattern pattern;
	struct map callees;
	VECTOR(uint32_t) expansions;
	struct run *of_frames; /* by number; empty until it is met */
};

/* `callee` needs only its id, unless this gives NULL. */
static const struct known_callee *find_callee(const struct pathfinder *finder, const struct callee *callee)
{
	return map_find(&finder->callees, &callee->id);
}

static const struct known_callee *add_callee(struct pathfinder *finder, struct callee callee)
{
	struct known_callee *const known = map_insert(&finder->callees, &callee.id, NULL);

	*known = (struct known_callee){ callee.id,
		                        (uint32_t)finder->calls->callees.count,
		                        { (uint32_t)finder->expansions.count, 1 } };
	callee.symbol = snapshot_keep_text(finder->snapshot, callee.symbol);
	callee.dso = snapshot_keep_text(finder->snapshot, callee.dso);
	callee.matches = *finder->snapshot->query.filter && (pattern_matches(&finder->pattern, callee.symbol) ||
	                                                     pattern_matches(&finder->pattern, callee.dso));
	vector_push(&finder->calls->callees, callee);
	vector_push(&finder->expansions, known->place);
	return known;
}

static struct run run_of_label(struct pathfinder *finder, const char *text, enum code_kind code)
{
	const struct callee label = { .id = { 0, hash_string(code, text) },
		                      .match = { 0, hash_string(code, text) },
		                      .symbol = text,
		                      .dso = "",
		                      .code = code,
		                      .unnamed = code == CODE_OTHER };
	const struct known_callee *const known = find_callee(finder, &label);

	return (known ? known : add_callee(finder, label))->alone;
}

static struct known_callee callee_at(struct pathfinder *finder, struct dso *dso, const struct sym_location *sym)
{
	const struct query *const query = &finder->snapshot->query;
	struct callee callee = { .id = query->is_by_name ? function_id_by_name(dso, sym)
		                                         : (struct function_id){ sym->dso_id, sym->symbol_id } };
	const struct known_callee *const known = find_callee(finder, &callee);
	struct label_buffer buffers[2];

	if (known)
		return *known;
	callee.home = callee.id;
	callee.match = query->baseline.kind ? function_id_by_name(dso, sym) : callee.id;
	callee.symbol = dso_symbol_label(dso, sym, &buffers[0]);
	callee.dso = dso_label(dso, sym, &buffers[1]);
	callee.code = dso_code_kind(dso);
	callee.unnamed = !sym_is_named(sym);

	/* A stack has no column for the DSO. */
	if (!sym->symbol && dso_state(dso) == DSO_LOADED && (dso_kind(dso) == DSO_FILE || dso_kind(dso) == DSO_VDSO)) {
		snprintf(buffers[0].text, sizeof(buffers[0].text), *dso_name(dso) == '[' ? "%.255s" : "[%.255s]",
		         dso_name(dso));
		callee.symbol = buffers[0].text;
	}
	return *add_callee(finder, callee);
}

static struct run run_of_place(struct pathfinder *finder, const struct cell_key *key, bool with_inlined)
{
	struct dso *const dso = dso_canonical(key->dso);
	const struct sym_location sym = dso_resolve(dso, key->offset);
	const struct known_callee outer = callee_at(finder, dso, &sym);
	const struct line_info *const info = with_inlined ? store_line_of(finder->store, key, &sym) : NULL;

	if (!info || !info->srcline.chain)
		return outer.alone;

	AUTO_FREE char *names = estrdup(info->srcline.chain);
	VECTOR(uint32_t) places = { 0 };

	vector_push(&places, outer.place);
	for (char *rest = names; rest;) {
		struct callee inlined = finder->calls->callees.items[outer.place];

		inlined.symbol = strsep(&rest, "\n");
		inlined.id.symbol = inlined.match.symbol = hash_string(1, inlined.symbol);
		inlined.is_inlined = true;
		inlined.unnamed = false;

		const struct known_callee *const known = find_callee(finder, &inlined);
		vector_push(&places, (known ? known : add_callee(finder, inlined))->place);
	}

	const struct run run = { (uint32_t)finder->expansions.count, (uint32_t)places.count };
	vector_append(&finder->expansions, places.items, places.count);
	vector_deinit(&places);
	return run;
}

static void append(struct pathfinder *finder, struct run run)
{
	for (uint32_t i = 0; i < run.length; i++)
		vector_push(&finder->calls->steps, finder->expansions.items[run.start + i]);
}

/* From one frame of the stack down to another, which is not included. */
static void append_frames(struct pathfinder *finder, const struct stack *stack, uint32_t from, uint32_t to)
{
	while (from-- > to) {
		const struct frame *const frame = &finder->store->stacks.frames.all.items[stack->frames[from]];
		struct run *const run = &finder->of_frames[stack->frames[from]];

		if (!run->length)
			*run = run_of_place(finder, &(struct cell_key){ .dso = frame->dso, .offset = frame->offset },
			                    finder->snapshot->query.calls.with_inlined);
		append(finder, *run);
	}
}

/* Unless no function of it matches the filter. */
static void add_path(struct pathfinder *finder, const struct traced *traced)
{
	const struct calls_request *const request = &finder->snapshot->query.calls;
	const struct stack *const stack = traced->cell.stack;
	const struct run root = run_of_label(finder, traced->cell.task->labels.comm, CODE_MIXED);
	const struct run own =
		run_of_place(finder, &traced->cell, request->with_inlined && request->shape != CALLS_OF_ROWS);
	struct calls *const calls = finder->calls;
	struct path path = { .start = (uint32_t)calls->steps.count, .count = traced->count };
	bool matches = !*finder->snapshot->query.filter;

	append(finder, root);
	if (finder->snapshot->has_stacks && !stack_has_root(&finder->store->stacks, stack))
		append(finder, run_of_label(finder, "[incomplete]", CODE_OTHER));
	if (stack)
		append_frames(finder, stack, stack->depth, stack->below);
	append(finder, own);
	path.own_length = (uint32_t)calls->steps.count - path.start;
	if (stack)
		append_frames(finder, stack, stack->below, 0);
	path.length = (uint32_t)calls->steps.count - path.start;
	for (uint32_t i = 0; !matches && i < path.length; i++)
		matches = calls->callees.items[calls->steps.items[path.start + i]].matches;
	if (matches)
		vector_push(&calls->paths, path);
	else
		calls->steps.count = path.start;
}

void paths_collect(const struct store *store, const struct aggregate *aggregate, struct snapshot *snapshot)
{
	struct pathfinder finder = { .store = store,
		                     .snapshot = snapshot,
		                     .calls = &snapshot->calls,
		                     .of_frames = ecalloc(store->stacks.frames.all.count + 1, sizeof(struct run)) };
	struct error ignored;

	map_init(&finder.callees, sizeof(struct function_id), sizeof(struct known_callee));

	snapshot->filter_is_text =
		*snapshot->query.filter && !pattern_init(&finder.pattern, snapshot->query.filter, &ignored);
	snapshot->calls.whole = aggregate->zoomed.sum;
	map_for_each(const struct traced, traced, &aggregate->traced)
		add_path(&finder, traced);
	pattern_deinit(&finder.pattern);
	map_deinit(&finder.callees);

	vector_deinit(&finder.expansions);
	free(finder.of_frames);
}
