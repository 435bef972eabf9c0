#include "src/profile/rows/dominant.h"

/* The state of a weighted Boyer-Moore majority vote. */
struct vote {
	const struct cell_key *cell; /* a cell of the leading id */
	uint64_t id, margin;
};

struct votes {
	struct vote thread, dso, function;
};

static void cast_vote(struct vote *vote, uint64_t id, const struct cell_key *cell, uint64_t weight)
{
	if (vote->id == id)
		*vote = (struct vote){ cell, id, vote->margin + weight };
	else if (vote->margin >= weight && vote->id)
		vote->margin -= weight;
	else
		*vote = (struct vote){ cell, id, weight - MIN(vote->margin, weight) };
}

static void set_winners(const struct votes *votes, struct row *row, struct snapshot *snapshot)
{
	const struct task_names *const thread = &votes->thread.cell->task->names;
	const struct dso *const dso = dso_canonical(votes->dso.cell->dso);
	const struct sym_location in_dso = dso_resolve(dso, votes->dso.cell->offset);
	const struct sym_location in_function =
		dso_resolve(dso_canonical(votes->function.cell->dso), votes->function.cell->offset);
	struct label_buffer buffer;

	row->thread = (struct dominant){ thread->thread, snapshot_copy_text(snapshot, thread->comm), thread->tid };
	row->dso = (struct dominant){ in_dso.dso_id, snapshot_copy_text(snapshot, dso_label(dso, &in_dso, &buffer)),
		                      NO_ID };
	row->function = (struct function_id){ in_function.dso_id, in_function.symbol_id };
}

static struct votes no_votes(const struct aggregate_entry *entry)
{
	return (struct votes){ { &entry->label_cell, 0, 0 },
		               { &entry->label_cell, 0, 0 },
		               { &entry->label_cell, 0, 0 } };
}

void dominant_guess(const struct aggregate_entry *entry, struct row *row, struct snapshot *snapshot)
{
	const struct votes votes = no_votes(entry);

	set_winners(&votes, row, snapshot);
}

static bool is_in_entry(struct aggregate *aggregate, const struct aggregate_entry *entry, const struct cell_key *cell,
                        const struct sym_location *sym)
{
	return keys_hash(&aggregate->context, aggregate->query.keys, cell, sym) == entry->key &&
	       aggregate_takes_cell(aggregate, cell, sym);
}

static bool may_share_dso(const struct dso *one, const struct dso *other)
{
	return dso_id(one) == dso_id(other) || (dso_is_kernel(one) && dso_is_kernel(other));
}

/* Cells of events other than the sort event have no weight, so they decide only if the row has no other cells. */
void dominant_find(struct aggregate *aggregate, const struct aggregate_entry *entry, struct row *row,
                   struct snapshot *snapshot)
{
	const struct dso *const dso = dso_canonical(entry->label_cell.dso);
	const struct symbol *const symbol = aggregate->query.keys & BIT(KEY_SYMBOL) && dso_kind(dso) == DSO_FILE
	                                            ? symtab_find(dso_symtab(dso), entry->label_cell.offset)
	                                            : NULL;
	const uint64_t start = dso_function_offset(dso, entry->label_cell.offset);
	const bool is_by_dso = aggregate->query.keys & BIT(KEY_DSO) && !aggregate->query.is_by_name;
	struct votes votes = no_votes(entry);

	vector_for_each(slice, &aggregate->store->timeline.slices) {
		if (!slice_is_in(slice, aggregate_window(aggregate)))
			continue;
		vector_for_each(cell, &slice->cells) {
			if ((symbol && cell->key.dso == dso && cell->key.offset - start >= symbol->size) ||
			    (is_by_dso && !may_share_dso(dso, dso_canonical(cell->key.dso))))
				continue;
			const struct sym_location sym = dso_resolve(dso_canonical(cell->key.dso), cell->key.offset);
			const uint64_t weight = cell->key.event == aggregate->query.sort_event ? cell->weight.sum : 0;

			if (!(slice->events & aggregate->row_events & EVENT_BIT(cell->key.event)) ||
			    !aggregate_uses_role(aggregate, &cell->key) || cell->key.role == CELL_OF_TIMING ||
			    (cell->key.role == CELL_OF_WAKER) != aggregate->query.is_of_wakers ||
			    !is_in_entry(aggregate, entry, &cell->key, &sym))
				continue;
			if (cell->key.role != CELL_OF_CODE)
				cast_vote(&votes.thread, cell->key.task->names.thread + 1, &cell->key, weight);
			if (cell->key.role == CELL_OF_TASK)
				continue;
			cast_vote(&votes.dso, sym.dso_id, &cell->key, weight);
			cast_vote(&votes.function, sym.dso_id ^ sym.symbol_id, &cell->key, weight);
		}
	}
	set_winners(&votes, row, snapshot);
	row->has_dominant = true;
}
