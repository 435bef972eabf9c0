#include "src/profile/calls/path_reader.h"

#include "src/profile/keys/code_keys.h"

/* The callees that one address stands for: a function, then those inlined there. */
struct expansion {
	uint32_t start; /* the callee if there is just one, or else an index into `inlined` */
	uint32_t length;
};

struct known_callee {
	struct function_id id;
	uint32_t index;
};

enum {
	THREAD_POSITION,
	INCOMPLETE_POSITION,
	OUTERMOST_POSITION
};

void path_reader_init(struct path_reader *reader, const struct store *store, struct snapshot *snapshot,
                      struct callee_table *callees, bool is_upwards)
{
	struct error ignored;

	*reader = (struct path_reader){ .store = store,
		                        .snapshot = snapshot,
		                        .callees = callees,
		                        .is_upwards = is_upwards,
		                        .frame_expansions =
		                                ecalloc(store->stacks.frames.all.count + 1, sizeof(struct expansion)) };
	if (!callees->by_id.key_size)
		map_init(&callees->by_id, sizeof(struct function_id), sizeof(struct known_callee));
	snapshot->filter_is_text =
		*snapshot->query.filter && !pattern_init(&reader->pattern, snapshot->query.filter, &ignored);
}

void path_reader_deinit(struct path_reader *reader)
{
	pattern_deinit(&reader->pattern);
	vector_deinit(&reader->inlined);
	free(reader->frame_expansions);
}

/* Returns the index of the callee with this id, which is added if there is none. */
static uint32_t intern_callee(struct path_reader *reader, struct callee callee)
{
	struct callee_table *const table = reader->callees;
	bool added;
	struct known_callee *const known = map_insert(&table->by_id, &callee.id, &added);

	if (!added)
		return known->index;
	known->index = (uint32_t)table->all.count;
	callee.symbol = strings_intern(&table->names, callee.symbol);
	callee.dso = strings_intern(&table->names, callee.dso);
	callee.matches = *reader->snapshot->query.filter && (pattern_matches(&reader->pattern, callee.symbol) ||
	                                                     pattern_matches(&reader->pattern, callee.dso));
	vector_push(&table->all, callee);
	return known->index;
}

static struct expansion expand_pseudo_frame(struct path_reader *reader, const char *text, enum code_kind code)
{
	const struct function_id id = { 0, hash_string(code, text) };
	const struct callee label = {
		.id = id, .baseline_id = id, .symbol = text, .dso = "", .code = code, .unnamed = code == CODE_OTHER
	};

	return (struct expansion){ intern_callee(reader, label), 1 };
}

static uint32_t callee_at(struct path_reader *reader, struct dso *dso, const struct sym_location *sym)
{
	const struct query *const query = &reader->snapshot->query;
	const struct function_id id =
		query->is_by_name ? function_id_by_name(dso, sym) : (struct function_id){ sym->dso_id, sym->symbol_id };
	const struct known_callee *const known = map_find(&reader->callees->by_id, &id);
	struct label_buffer buffers[2];

	if (known)
		return known->index;

	struct callee callee = { .id = id,
		                 .baseline_id = query->baseline.kind ? function_id_by_name(dso, sym) : id,
		                 .outer_id = id,
		                 .symbol = dso_symbol_label(dso, sym, &buffers[0]),
		                 .dso = dso_label(dso, sym, &buffers[1]),
		                 .code = dso_code_kind(dso),
		                 .unnamed = !sym_is_named(sym),
		                 .has_code = dso_may_have_code(dso, sym) };
	/* A path shows no DSOs, so a frame without a symbol is named after its DSO. */
	if (!sym->symbol && dso_state(dso) == DSO_LOADED && (dso_kind(dso) == DSO_FILE || dso_kind(dso) == DSO_VDSO)) {
		snprintf(buffers[0].text, sizeof(buffers[0].text), *dso_name(dso) == '[' ? "%.255s" : "[%.255s]",
		         dso_name(dso));
		callee.symbol = buffers[0].text;
	}
	return intern_callee(reader, callee);
}

static struct expansion expand_inlined(struct path_reader *reader, uint32_t outer, const char *chain)
{
	AUTO_FREE char *names = estrdup(chain);
	const size_t start = reader->inlined.count;

	vector_push(&reader->inlined, outer);
	for (char *rest = names; rest;) {
		struct callee inlined = reader->callees->all.items[outer];

		inlined.symbol = strsep(&rest, "\n");
		inlined.id.symbol = inlined.baseline_id.symbol = calls_inlined_id(inlined.symbol);
		inlined.is_inlined = true;
		inlined.unnamed = false;
		vector_push(&reader->inlined, intern_callee(reader, inlined));
	}
	return (struct expansion){ (uint32_t)start, (uint32_t)(reader->inlined.count - start) };
}

static struct expansion expand_address(struct path_reader *reader, const struct cell_key *key)
{
	const bool with_inlined = reader->snapshot->query.calls.with_inlined;
	const struct sym_location sym = dso_resolve_cached(key->dso, key->offset);
	const uint32_t outer = callee_at(reader, dso_canonical(key->dso), &sym);
	const struct line_info *const info = with_inlined ? store_line_of(reader->store, key, &sym) : NULL;

	reader->is_provisional |= with_inlined && !info;
	return info && info->srcline.chain ? expand_inlined(reader, outer, info->srcline.chain)
	                                   : (struct expansion){ outer, 1 };
}

static struct expansion expand_row(struct path_reader *reader, const struct stack_sum *sum)
{
	const struct sym_location sym = dso_resolve_cached(sum->cell.dso, sum->cell.offset);
	const uint32_t index = callee_at(reader, dso_canonical(sum->cell.dso), &sym);
	struct callee callee = reader->callees->all.items[index];

	callee.id = calls_row_id(callee.id, sum->row, sum->cell.role == CELL_OF_WAKER);
	return (struct expansion){ intern_callee(reader, callee), 1 };
}

static inline struct expansion expand_frame(struct path_reader *reader, uint32_t number)
{
	const struct frame *const frame = &reader->store->stacks.frames.all.items[number];
	struct expansion *const expansion = &reader->frame_expansions[number];

	if (!expansion->length)
		*expansion = expand_address(reader, &(struct cell_key){ .dso = frame->dso, .offset = frame->offset });
	return *expansion;
}

/* The sampled function comes after its callers, and only the stack of a wait or of a runtime has frames after that. */
static uint32_t own_position(const struct stack *stack)
{
	return OUTERMOST_POSITION + (stack ? (uint32_t)(stack->depth - stack->callee_depth) : 0);
}

static uint32_t position_count(const struct stack *stack)
{
	return OUTERMOST_POSITION + 1 + (stack ? (uint32_t)stack->depth : 0);
}

static struct expansion expand_beside_stack(struct path_reader *reader, const struct stack_sum *sum, uint32_t position)
{
	if (position == THREAD_POSITION)
		return expand_pseudo_frame(reader, cell_thread_name(reader->store, &sum->cell), CODE_MIXED);
	if (position == INCOMPLETE_POSITION)
		return reader->snapshot->has_stacks && !stack_has_root(&reader->store->stacks, sum->cell.stack)
		               ? expand_pseudo_frame(reader, "[incomplete]", CODE_OTHER)
		               : (struct expansion){ 0 };
	return reader->snapshot->query.calls.shape == CALLS_WITH_ROWS ? expand_row(reader, sum)
	                                                              : expand_address(reader, &sum->cell);
}

static inline struct expansion expand_position(struct path_reader *reader, const struct stack_sum *sum,
                                               uint32_t position)
{
	const struct stack *const stack = sum->cell.stack;
	const uint32_t own = own_position(stack);

	if (stack && position >= OUTERMOST_POSITION && position != own)
		return expand_frame(reader, stack->frames[position_count(stack) - 1 - position - (position < own)]);
	return expand_beside_stack(reader, sum, position);
}

static uint32_t callee_in(const struct path_reader *reader, struct expansion expansion, uint32_t index)
{
	return expansion.length == 1 ? expansion.start : reader->inlined.items[expansion.start + index];
}

bool path_next(struct path_reader *reader, const struct stack_sum *sum, struct path_cursor *cursor, uint32_t *callee)
{
	const uint32_t own = own_position(sum->cell.stack);

	while (cursor->frames < (reader->is_upwards ? own : position_count(sum->cell.stack))) {
		const struct expansion expansion =
			expand_position(reader, sum, reader->is_upwards ? own - cursor->frames : cursor->frames);
		const uint32_t index = cursor->functions++;

		if (cursor->functions >= expansion.length)
			*cursor = (struct path_cursor){ cursor->frames + 1, 0 };
		if (index < expansion.length) {
			*callee =
				callee_in(reader, expansion, reader->is_upwards ? expansion.length - 1 - index : index);
			return true;
		}
	}
	return false;
}

void path_append(struct path_reader *reader, const struct stack_sum *sum)
{
	struct calls *const calls = &reader->snapshot->calls;

	for (uint32_t position = 0, count = position_count(sum->cell.stack); position < count; position++) {
		const struct expansion expansion = expand_position(reader, sum, position);

		for (uint32_t i = 0; i < expansion.length; i++)
			vector_push(&calls->steps, callee_in(reader, expansion, i));
	}
}

bool path_passes_filter(struct path_reader *reader, const struct stack_sum *sum)
{
	if (!*reader->snapshot->query.filter)
		return true;
	for (uint32_t position = 0; position < position_count(sum->cell.stack); position++) {
		const struct expansion expansion = expand_position(reader, sum, position);

		for (uint32_t i = 0; i < expansion.length; i++)
			if (reader->callees->all.items[callee_in(reader, expansion, i)].matches)
				return true;
	}
	return false;
}

uint32_t path_copy_callee(const struct path_reader *reader, uint32_t callee)
{
	struct snapshot *const snapshot = reader->snapshot;
	struct callee copy = reader->callees->all.items[callee];

	copy.symbol = snapshot_copy_text(snapshot, copy.symbol);
	copy.dso = snapshot_copy_text(snapshot, copy.dso);
	vector_push(&snapshot->calls.callees, copy);
	return (uint32_t)snapshot->calls.callees.count - 1;
}
