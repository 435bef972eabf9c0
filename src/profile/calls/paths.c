#include "src/profile/calls/paths.h"

#include "src/profile/keys/code_keys.h"

/* The callees that one address stands for: a function, then those inlined there. It is a range of `expanded`. */
struct expansion {
	uint32_t start, length;
};

struct known_callee {
	struct function_id id;
	uint32_t index;         /* in calls.callees */
	struct expansion alone; /* its expansion without inlined functions */
};

struct path_builder {
	const struct store *store;
	struct snapshot *snapshot;
	struct calls *calls;
	struct pattern pattern;
	struct map callees;
	VECTOR(uint32_t) expanded;          /* indexes into calls.callees */
	struct expansion *frame_expansions; /* a cache by frame number; the length is 0 until the frame is seen */
};

/* Looks up a callee by its id alone. Returns NULL if it has not been added. */
static const struct known_callee *find_callee(const struct path_builder *builder, const struct callee *callee)
{
	return map_find(&builder->callees, &callee->id);
}

static const struct known_callee *add_callee(struct path_builder *builder, struct callee callee)
{
	struct known_callee *const known = map_insert(&builder->callees, &callee.id, NULL);

	*known = (struct known_callee){ callee.id,
		                        (uint32_t)builder->calls->callees.count,
		                        { (uint32_t)builder->expanded.count, 1 } };
	callee.symbol = snapshot_copy_text(builder->snapshot, callee.symbol);
	callee.dso = snapshot_copy_text(builder->snapshot, callee.dso);
	callee.matches = *builder->snapshot->query.filter && (pattern_matches(&builder->pattern, callee.symbol) ||
	                                                      pattern_matches(&builder->pattern, callee.dso));
	vector_push(&builder->calls->callees, callee);
	vector_push(&builder->expanded, known->index);
	return known;
}

static struct expansion expand_pseudo_frame(struct path_builder *builder, const char *text, enum code_kind code)
{
	const struct callee label = { .id = { 0, hash_string(code, text) },
		                      .baseline_id = { 0, hash_string(code, text) },
		                      .symbol = text,
		                      .dso = "",
		                      .code = code,
		                      .unnamed = code == CODE_OTHER };
	const struct known_callee *const known = find_callee(builder, &label);

	return (known ? known : add_callee(builder, label))->alone;
}

static struct known_callee callee_at(struct path_builder *builder, struct dso *dso, const struct sym_location *sym)
{
	const struct query *const query = &builder->snapshot->query;
	struct callee callee = { .id = query->is_by_name ? function_id_by_name(dso, sym)
		                                         : (struct function_id){ sym->dso_id, sym->symbol_id } };
	const struct known_callee *const known = find_callee(builder, &callee);
	struct label_buffer buffers[2];

	if (known)
		return *known;
	callee.outer_id = callee.id;
	callee.baseline_id = query->baseline.kind ? function_id_by_name(dso, sym) : callee.id;
	callee.symbol = dso_symbol_label(dso, sym, &buffers[0]);
	callee.dso = dso_label(dso, sym, &buffers[1]);
	callee.code = dso_code_kind(dso);
	callee.unnamed = !sym_is_named(sym);
	callee.has_code = dso_may_have_code(dso, sym);

	/* A path shows no DSOs, so a frame without a symbol is named after its DSO. */
	if (!sym->symbol && dso_state(dso) == DSO_LOADED && (dso_kind(dso) == DSO_FILE || dso_kind(dso) == DSO_VDSO)) {
		snprintf(buffers[0].text, sizeof(buffers[0].text), *dso_name(dso) == '[' ? "%.255s" : "[%.255s]",
		         dso_name(dso));
		callee.symbol = buffers[0].text;
	}
	return *add_callee(builder, callee);
}

static struct expansion expand_address(struct path_builder *builder, const struct cell_key *key, bool with_inlined)
{
	struct dso *const dso = dso_canonical(key->dso);
	const struct sym_location sym = dso_resolve(dso, key->offset);
	const struct known_callee outer = callee_at(builder, dso, &sym);
	const struct line_info *const info = with_inlined ? store_line_of(builder->store, key, &sym) : NULL;

	if (!info || !info->srcline.chain)
		return outer.alone;

	AUTO_FREE char *names = estrdup(info->srcline.chain);
	VECTOR(uint32_t) indexes = { 0 };

	vector_push(&indexes, outer.index);
	for (char *rest = names; rest;) {
		struct callee inlined = builder->calls->callees.items[outer.index];

		inlined.symbol = strsep(&rest, "\n");
		inlined.id.symbol = inlined.baseline_id.symbol = calls_inlined_id(inlined.symbol);
		inlined.is_inlined = true;
		inlined.unnamed = false;

		const struct known_callee *const known = find_callee(builder, &inlined);
		vector_push(&indexes, (known ? known : add_callee(builder, inlined))->index);
	}

	const struct expansion expansion = { (uint32_t)builder->expanded.count, (uint32_t)indexes.count };
	vector_append(&builder->expanded, indexes.items, indexes.count);
	vector_deinit(&indexes);
	return expansion;
}

static struct expansion expand_row(struct path_builder *builder, const struct stack_sum *stack_sum)
{
	struct dso *const dso = dso_canonical(stack_sum->cell.dso);
	const struct sym_location sym = dso_resolve(dso, stack_sum->cell.offset);
	const uint32_t index = callee_at(builder, dso, &sym).index;
	struct callee callee = builder->calls->callees.items[index];

	callee.id = calls_row_id(callee.id, stack_sum->row, stack_sum->cell.role == CELL_OF_WAKER);

	const struct known_callee *const known = find_callee(builder, &callee);
	return (known ? known : add_callee(builder, callee))->alone;
}

static void append(struct path_builder *builder, struct expansion expansion)
{
	for (uint32_t i = 0; i < expansion.length; i++)
		vector_push(&builder->calls->steps, builder->expanded.items[expansion.start + i]);
}

/* Appends the frames from `from` - 1 down to `to`, which is outermost first. */
static void append_frames(struct path_builder *builder, const struct stack *stack, uint32_t from, uint32_t to)
{
	while (from-- > to) {
		const struct frame *const frame = &builder->store->stacks.frames.all.items[stack->frames[from]];
		struct expansion *const expansion = &builder->frame_expansions[stack->frames[from]];

		if (!expansion->length)
			*expansion = expand_address(builder,
			                            &(struct cell_key){ .dso = frame->dso, .offset = frame->offset },
			                            builder->snapshot->query.calls.with_inlined);
		append(builder, *expansion);
	}
}

/* Adds the path of a stack, unless there is a filter and none of its callees matches. */
static void add_path(struct path_builder *builder, const struct stack_sum *stack_sum)
{
	const struct calls_request *const request = &builder->snapshot->query.calls;
	const struct stack *const stack = stack_sum->cell.stack;
	const struct expansion root =
		expand_pseudo_frame(builder, cell_thread_name(builder->store, &stack_sum->cell), CODE_MIXED);
	const struct expansion own = request->shape == CALLS_WITH_ROWS
	                                     ? expand_row(builder, stack_sum)
	                                     : expand_address(builder, &stack_sum->cell, request->with_inlined);
	struct calls *const calls = builder->calls;
	struct path path = { .start = (uint32_t)calls->steps.count, .count = stack_sum->count };
	bool matches = !*builder->snapshot->query.filter;

	append(builder, root);
	if (builder->snapshot->has_stacks && !stack_has_root(&builder->store->stacks, stack))
		append(builder, expand_pseudo_frame(builder, "[incomplete]", CODE_OTHER));
	if (stack)
		append_frames(builder, stack, stack->depth, stack->callee_depth);
	append(builder, own);
	path.own_length = (uint32_t)calls->steps.count - path.start;
	if (stack)
		append_frames(builder, stack, stack->callee_depth, 0);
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
	struct path_builder builder = { .store = store,
		                        .snapshot = snapshot,
		                        .calls = &snapshot->calls,
		                        .frame_expansions =
		                                ecalloc(store->stacks.frames.all.count + 1, sizeof(struct expansion)) };
	struct error ignored;

	map_init(&builder.callees, sizeof(struct function_id), sizeof(struct known_callee));

	snapshot->filter_is_text =
		*snapshot->query.filter && !pattern_init(&builder.pattern, snapshot->query.filter, &ignored);
	snapshot->calls.whole = aggregate->zoom_weight.sum;
	map_for_each(const struct stack_sum, stack_sum, &aggregate->stack_sums)
		add_path(&builder, stack_sum);
	pattern_deinit(&builder.pattern);
	map_deinit(&builder.callees);

	vector_deinit(&builder.expanded);
	free(builder.frame_expansions);
}
