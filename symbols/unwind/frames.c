#include "symbols/unwind/frames.h"

#include "src/base/text.h"

enum {
	FIRST_INDEX_SIZE = 64,
	SIGRETURN_BYTES = 9,
	MAX_SEARCHED_BYTES = 1 << 16, /* of a function, for its calls */
	MAX_RULES = 8192              /* above this, a sweep drops all rules */
};

static void add_to_index(struct frames *frames, uint32_t number)
{
	const struct frame *const frame = &frames->all.items[number];
	size_t slot = frames_slot(frame->dso, frame->offset);

	while (frames->index[slot & (frames->index_size - 1)])
		slot++;
	frames->index[slot & (frames->index_size - 1)] = number + 1;
}

static void build_index(struct frames *frames)
{
	free(frames->index);
	for (frames->index_size = FIRST_INDEX_SIZE; frames->index_size < 3 * frames->all.count;)
		frames->index_size *= 2;
	frames->index = ecalloc(frames->index_size, sizeof(*frames->index));
	for (uint32_t number = 0; number < frames->all.count; number++)
		if (frames->all.items[number].dso)
			add_to_index(frames, number);
}

void frames_init(struct frames *frames)
{
	*frames = (struct frames){ 0 };
	map_init(&frames->rules, sizeof(struct rule), sizeof(struct interned_rule));
	map_init(&frames->found, sizeof(uint64_t), sizeof(struct found_offset));
	build_index(frames);
}

void frames_deinit(struct frames *frames)
{
	vector_deinit(&frames->all);
	vector_deinit(&frames->unused);
	map_deinit(&frames->rules);
	map_deinit(&frames->found);
	x86_functions_clear(&frames->functions);
	free(frames->index);
}

uint32_t frames_add(struct frames *frames, struct dso *dso, uint64_t offset)
{
	const uint32_t number =
		frames->unused.count ? frames->unused.items[--frames->unused.count] : (uint32_t)frames->all.count;

	if (number == frames->all.count)
		vector_push(&frames->all, (struct frame){ 0 });
	frames->all.items[number] = (struct frame){ .dso = dso, .offset = offset };
	if (2 * frames->all.count > frames->index_size)
		build_index(frames);
	else
		add_to_index(frames, number);
	return number;
}

static const char *name_at(const struct dso *dso, uint64_t offset)
{
	const struct symbol *const symbol = symtab_find(dso_symtab(dso), offset);

	return symbol ? symtab_name(dso_symtab(dso), symbol) : NULL;
}

const char *frame_symbol_name(const struct frame *frame)
{
	return name_at(frame->dso, frame->offset);
}

static uint64_t search_calls(struct code_reader *reader, uint64_t start, const char *callee)
{
	const struct symtab *const table = dso_symtab(reader->code);
	const struct symbol *const symbol = symtab_find(table, start);
	const uint64_t step = reader->machine == MACHINE_ARM64 ? sizeof(uint32_t) : 1;
	uint64_t found = 0, target;

	if (!symbol || symbol->size > MAX_SEARCHED_BYTES)
		return 0;
	for (uint64_t end = start + step; end <= start + symbol->size && !reader->is_pending; end += step) {
		const char *const name =
			return_site_callee(reader, end, &target) ? name_at(reader->code, target) : NULL;

		if (name && strcmp(name, callee) == 0 && symtab_function_offset(table, target) == target)
			found = found ? start : end - 1;
	}
	return found;
}

uint64_t frames_find_call(struct frames *frames, struct code_reader *reader, uint64_t start, const char *callee)
{
	const uint64_t key = hash_string(hash_word((uintptr_t)reader->code << 16, start), callee);
	const struct found_offset *const known = map_find(&frames->found, &key);
	const uint64_t offset = known ? known->offset : search_calls(reader, start, callee);

	if (!known && !reader->is_pending)
		((struct found_offset *)map_insert(&frames->found, &key, NULL))->offset = offset;
	return offset;
}

static uint64_t search_symbols(const struct symtab *table, const char *name)
{
	vector_for_each(symbol, &table->symbols) {
		uint64_t offset = symbol->start;

		if (symbol->name && strcmp(symtab_name(table, symbol), name) == 0)
			return symtab_to_offset(table, &offset) ? offset : 0;
	}
	return 0;
}

uint64_t frames_find_function(struct frames *frames, const struct dso *dso, const char *name)
{
	bool is_new;
	struct found_offset *const found =
		map_insert(&frames->found, &(uint64_t){ hash_string((uintptr_t)dso, name) }, &is_new);

	if (is_new)
		found->offset = search_symbols(dso_symtab(dso), name);
	return found->offset;
}

static bool name_ends_with(const struct dso *dso, uint64_t offset, const char *ending)
{
	const char *const name = name_at(dso, offset);

	return name && strlen(name) >= strlen(ending) && strcmp(name + strlen(name) - strlen(ending), ending) == 0;
}

/* Returns the rule at a function's first instruction, when the call has just been made. */
static struct rule rule_at_start(enum machine machine)
{
	const struct machine_info info = machine_info(machine);

	if (machine == MACHINE_ARM64)
		return (struct rule){ .kind = RULE_PLAIN, .cfa_register = info.sp };
	return (struct rule){ .kind = RULE_PLAIN,
		              .cfa_register = info.sp,
		              .cfa_offset = info.word_size,
		              .save_count = 1,
		              .saves = { { info.link, -1 } } };
}

static struct rule derive_rule(struct frames *frames, struct frame *frame, struct code_reader *reader, bool is_caller)
{
	const struct symtab *const table = dso_symtab(frame->dso);
	const struct symbol *const symbol = symtab_find(table, frame->offset);
	const char *const name = symbol ? symtab_name(table, symbol) : NULL;
	struct x86_location location = { .offset = frame->offset, .is_caller = is_caller };

	if (is_caller && frames_return_site(frame, reader) == SITE_SIGRETURN)
		return (struct rule){ .kind = RULE_SIGRETURN };
	if (is_caller && cfi_has_frame_pointers(dso_cfi(frame->dso)))
		return (struct rule){ .kind = RULE_NONE };
	if (symbol) {
		location.start = symtab_function_offset(table, frame->offset);
		location.end = location.start + symbol->size;
		location.has_entry = name && !strstr(name, ".cold");
	}
	return x86_frame_rule(&frames->functions, reader, &location);
}

/*
 * Returns the rule for code without call frame information. Linkers write none for PLT stubs except on x86, the dynamic
 * loader has none for its start, and glibc none for the middle of clone.
 */
static struct rule fallback_rule(struct frames *frames, struct frame *frame, struct code_reader *reader, bool is_caller,
                                 uint64_t address)
{
	const struct dso *const dso = frame->dso;
	const struct symbol *const symbol = symtab_find(dso_symtab(dso), frame->offset);
	const bool is_arm64 = reader->machine == MACHINE_ARM64;

	if (cfi_is_entry(dso_cfi(dso), address) && (dso_is_c_runtime(dso) || (is_caller && !symbol)))
		return (struct rule){ .kind = RULE_OUTERMOST };

	/* During the system call that ends a signal trampoline, the pc is already past it. */
	if (reader->machine == MACHINE_X86_64 && !is_caller && dso_is_c_runtime(dso) &&
	    return_site_examine(reader, frame->offset - SIGRETURN_BYTES) == SITE_SIGRETURN)
		return (struct rule){ .kind = RULE_SIGRETURN };
	if ((symbol && symbol->start == address) || name_ends_with(dso, frame->offset, "@plt") ||
	    (!is_arm64 && !is_caller && strcmp(dso_name(dso), "libc.so.6") == 0))
		return rule_at_start(reader->machine);
	return is_arm64 ? (struct rule){ .kind = RULE_NONE } : derive_rule(frames, frame, reader, is_caller);
}

/*
 * With -X perf, CPython runs each function through a copy of one trampoline. On x86-64 that makes room for a word, by
 * sub or by pushing the frame pointer, then calls, and gives the word back. The size of the code tells which, with or
 * without endbr64.
 */
static struct rule generated_rule(const struct frame *frame, enum machine machine)
{
	const struct sym_location sym = dso_resolve(frame->dso, frame->offset);
	const uint32_t size = sym_is_named(&sym) ? sym.symbol->size : 0;
	const bool pushes = size == 8 || size == 12, subtracts = size == 11 || size == 15;

	if (machine != MACHINE_X86_64 || !(pushes || subtracts) ||
	    !text_starts_with(symtab_name(dso_symtab(frame->dso), sym.symbol), "py::"))
		return (struct rule){ .kind = RULE_NONE };

	const uint64_t bytes_left = sym.symbol->start + size - sym.offset;
	struct rule rule = rule_at_start(machine);
	if (bytes_left < 2 || bytes_left > 7)
		return rule;
	rule.cfa_offset *= 2;
	if (pushes) {
		rule.saves[rule.save_count].number = machine_info(machine).fp;
		rule.saves[rule.save_count++].slot = -2;
	}
	return rule;
}

static struct rule rule_of(struct frames *frames, struct frame *frame, struct code_reader *reader, bool is_caller)
{
	const struct dso *const dso = frame->dso;
	uint64_t address = frame->offset;

	if (reader->machine == MACHINE_ARM64 && dso_kind(dso) == DSO_VDSO &&
	    (name_ends_with(dso, address, "_rt_sigreturn") || name_ends_with(dso, address + 1, "_rt_sigreturn") ||
	     name_ends_with(dso, address - 1, "_rt_sigreturn")))
		return (struct rule){ .kind = RULE_SIGRETURN };
	if (dso_is_generated(dso))
		return generated_rule(frame, reader->machine);
	if (!dso_cfi(dso) || !symtab_to_address(dso_symtab(dso), &address))
		return (struct rule){ .kind = RULE_NONE };

	/* Go's signal trampoline is returned to at its first byte. */
	if (cfi_go_rule(dso_cfi(dso), address + 1).kind != RULE_NONE &&
	    go_role_of(name_at(dso, frame->offset + 1)) == GO_ROLE_SIGRETURN)
		return (struct rule){ .kind = RULE_SIGRETURN };

	const struct rule go_rule = cfi_go_rule(dso_cfi(dso), address);
	if (go_rule.kind != RULE_NONE)
		return go_rule;

	const struct rule rule = cfi_rule(dso_cfi(dso), address, reader->machine);
	const struct symbol *const next = symtab_find(dso_symtab(dso), frame->offset + 1);

	/* A signal trampoline is returned to without a call too, and has a general rule. */
	frame->may_be_entry =
		dso_kind(dso) == DSO_FILE && !cfi_has_frame_pointers(dso_cfi(dso)) &&
		(rule.kind == RULE_NONE || (rule.kind == RULE_PLAIN && next && next->start == address + 1));
	return rule.kind == RULE_NONE ? fallback_rule(frames, frame, reader, is_caller, address) : rule;
}

void frames_compute_rule(struct frames *frames, struct frame *frame, struct code_reader *reader, bool is_caller)
{
	const struct rule rule = rule_of(frames, frame, reader, is_caller);

	if (reader->is_pending)
		return;

	const void *const interned = map_insert(&frames->rules, &rule, NULL);
	frame->rule = (uint32_t)map_index(&frames->rules, interned) + 1;
}

void frames_sweep(struct frames *frames)
{
	const bool forgets_rules = frames->rules.count > MAX_RULES;
	const size_t unused_before = frames->unused.count;

	vector_for_each(frame, &frames->all) {
		if (frame->is_marked) {
			frame->is_marked = false;
			frame->rule = forgets_rules ? 0 : frame->rule;
		} else if (frame->dso) {
			frame->dso = NULL;
			vector_push(&frames->unused, (uint32_t)(frame - frames->all.items));
		}
	}
	x86_functions_clear(&frames->functions);
	map_deinit(&frames->found);
	if (forgets_rules)
		map_deinit(&frames->rules);
	if (frames->unused.count > unused_before)
		build_index(frames);
}

size_t frames_bytes(const struct frames *frames)
{
	return (frames->all.count - frames->unused.count) * (sizeof(struct frame) + 3 * sizeof(*frames->index));
}
