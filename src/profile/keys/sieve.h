/* What a query makes of one cell: whether it is in the zoom, whether it passes the filters, and which row it is in. */
#pragma once

#include "src/profile/profile.h"
#include "src/profile/query/query.h"

/* One with its profile and query set is ready. */
struct sieve {
	const struct profile *profile;
	const struct query *query;
	id_vector sockets;           /* by CPU, as far as they have been looked up */
	struct map last_task_labels; /* by task, once one has been looked up */
	bool has_guessed;            /* some id may be another once a worker has finished */
};

void sieve_deinit(struct sieve *sieve);

/* Those of a query that is by name are the baseline's too, though it is of another build. */
struct row_id sieve_id(struct sieve *sieve, uint32_t keys, const struct cell_key *cell);

/* The row_id_key of that. `place` is the cell's, and needed only for keys of code. */
uint64_t sieve_key(struct sieve *sieve, uint32_t keys, const struct cell_key *cell, const struct sym_location *sym);

struct function_id sieve_function_by_name(struct dso *dso, const struct sym_location *sym);

uint64_t sieve_socket(struct sieve *sieve, uint32_t cpu);

/* As far as these keys decide it. */
bool sieve_in_zoom(struct sieve *sieve, uint32_t keys, const struct cell_key *cell, const struct sym_location *sym);

bool sieve_passes_task(const struct sieve *sieve, const struct cell_key *cell);
bool sieve_passes_code(const struct sieve *sieve, const struct cell_key *cell, const struct sym_location *sym);

/* The line of a cell's place; NULL while it is being read. */
const struct line_info *sieve_line_of(const struct profile *profile, const struct cell_key *cell,
                                      const struct sym_location *sym);
