#include "symbols/kinds/saved.h"

#include "src/base/hash.h"
#include "symbols/dso/dso_ops.h"

static void open_file(struct dso_file *file)
{
	errno = 0;
	if (locate_saved(file->path, &file->located, file->search->paths.symfs))
		file->located.stamp = locate_stamp(file->located.file);
	else
		file->error = dso_error_of_errno(errno, DSO_ERROR_ELSEWHERE);
}

static bool is_in_file(const struct dso *dso)
{
	return dso_kind(dso) == DSO_FILE && dso_symtab(dso)->segments.count;
}

static bool lacks_code(const struct dso *dso)
{
	return !is_in_file(dso) && !dso_is_interpreted(dso);
}

static void describe_file(const struct dso *dso, UNUSED const struct sym_location *function, struct dso_file *file)
{
	const bool has_code = is_in_file(dso);

	file->open = has_code ? open_file : NULL;
	file->missing =
		has_code ? MISSING_HERE : "A saved profile has no code, and does not place this function in a file.";
}

struct dso *saved_dso_create(struct dso_pool *pool, uint64_t id, enum dso_kind kind, const char *path,
                             struct symtab *table, enum dso_error error, struct located_file *file)
{
	static const struct dso_ops ops = { .describe_file = describe_file,
		                            .lacks_code = lacks_code,
		                            .is_saved = true };
	struct dso *const dso = dso_create(pool, &(struct dso_config){ .kind = kind, .ops = &ops, .path = path });

	dso_set_id(dso, id);
	dso_set_symbols(dso, table, error);
	if (file)
		dso_set_file(dso, file);
	return dso;
}
