/* Hands a study to a worker, and takes in what it has found. */
#include "symbols/annotate/inspection.h"

#include <inttypes.h>

#include "src/base/clock.h"
#include "src/base/hash.h"
#include "symbols/demangle.h"
#include "symbols/jit/jit.h"

struct study_job {
	struct job job;
	struct annotation_cache *annotations; /* these two are for `finish` alone */
	struct dso *dso;
	struct annotation_job study;
};

static void run(struct job *job)
{
	annotation_job_run(&((struct study_job *)job)->study);
}

static void destroy(struct job *job)
{
	annotation_job_deinit(&((struct study_job *)job)->study);
	free(job);
}

/* What an offset in the DSO's table is above the address of the code. */
static uint64_t address_of(const struct dso *dso, uint64_t offset)
{
	const struct symbol *const symbol = dso->jit ? symtab_find(&dso->table, offset) : NULL;

	if (symbol)
		return dso->jit->functions.items[symbol - dso->table.symbols.items].address + offset - symbol->start;
	symtab_to_address(&dso->table, &offset);
	return offset + dso->base;
}

static uint64_t offset_of(const struct dso *dso, uint64_t address)
{
	struct jit_part parts[MAX_JIT_PARTS];

	if (dso->jit)
		return jit_locate(dso, address, NEVER, NEVER, parts) ? parts[0].offset : 0;
	address -= dso->base;
	return symtab_to_offset(&dso->table, &address) ? address : UINT64_MAX;
}

/* Modules and BPF call the kernel too. */
static void name_target(const struct annotation_cache *annotations, struct kept_listing *kept,
                        struct instruction *instruction)
{
	struct dso *dso = kept->function.dso;
	struct sym_location sym = dso_resolve(dso, offset_of(dso, instruction->target));
	struct label_buffer buffer;

	if (!sym.symbol && dso_is_kernel(dso))
		sym = dso_resolve(dso = annotations->kernel, instruction->target);
	if (!sym.symbol)
		return;

	const uint64_t start = symtab_function_offset(&dso->table, sym.offset);

	/* Kernel symbols have no sizes, so what is far into one may be anything: a module's trampolines, say. */
	if (dso_is_kernel(dso) && sym.offset - start > KERNEL_STUB_SIZE)
		return;

	const char *const label = dso_symbol_label(dso, &sym, &buffer);
	AUTO_FREE char *name = sym.offset == start || dso_is_kernel(dso)
	                               ? estrdup(label)
	                               : easprintf("%s+0x%" PRIx64, label, sym.offset - start);

	instruction->target_name = strings_intern(&kept->listing.strings, name);
	instruction->callee = (struct function_id){ sym.dso_id, sym.symbol_id };
	vector_push(&kept->callees, (struct function){ dso, start, instruction->callee });
}

static void take_listing(const struct annotation_cache *annotations, struct kept_listing *kept,
                         struct annotation_job *study)
{
	struct listing *const listing = &kept->listing;

	*listing = study->listing;
	study->listing = (struct listing){ 0 };
	kept->state = LISTING_READY;
	vector_for_each(instruction, &listing->instructions) {
		AUTO_FREE char *demangled = instruction->target_name ? demangle(instruction->target_name) : NULL;

		if (demangled)
			instruction->target_name = strings_intern(&listing->strings, demangled);
		if (instruction->target &&
		    (instruction->flow == FLOW_CALL || listing_find(listing, instruction->target) < 0))
			name_target(annotations, kept, instruction);
	}
}

void inspection_add_srcline(struct dso_annotations *inspection, uint64_t offset, const struct srcline *srcline)
{
	struct cached_srcline *const known = map_insert(&inspection->srclines, &offset, NULL);

	known->is_found = true;
	known->info = (struct line_info){
		.srcline = { strings_intern(&inspection->strings, srcline->file),
		             strings_intern(&inspection->strings, srcline->inlined),
		             strings_intern(&inspection->strings, srcline->chain), srcline->line },
		.line_id = srcline->file ? hash_string(srcline->line, srcline->file) : 0,
		.inlined_id = srcline->inlined ? hash_string(0, srcline->inlined) : 0,
	};
}

static void finish(struct job *base)
{
	struct study_job *const job = (struct study_job *)base;
	struct dso_annotations *const inspection = job->dso->inspection;
	struct annotation_job *const study = &job->study;

	inspection->study = NULL;
	inspection->used_ns = now_ns();
	if (!inspection->is_outdated) {
		inspection->reader = study->reader;
		inspection->has_no_lines = study->has_no_lines;
		if (study->subject.dso_error)
			job->dso->lines_error = study->subject.dso_error;
		study->reader = NULL;
		vector_for_each(found, &study->srclines)
			inspection_add_srcline(inspection, found->offset, &found->srcline);
		vector_for_each(kept, &job->annotations->listings)
			if (kept->function.dso == job->dso && kept->state == LISTING_STUDIED)
				take_listing(job->annotations, kept, study);
	}
	inspection->is_outdated = false;
	if (inspection->has_no_lines)
		annotation_cache_fetch(job->annotations, job->dso);
	inspection_study(job->annotations, job->dso);
}

static void describe_generated(const struct jit *jit, size_t number, uint64_t size, struct annotation_job *study)
{
	const struct jit_code *const function = &jit->functions.items[number];
	const struct jit_range *const now = jit_ranges_find(&jit->now, function->address);

	study->subject.owner = jit->owner;
	study->subject.file.access = jit->cursor.access;
	study->subject.identity.inode = jit->cursor.inode;
	study->dump_offset = jit->dump_path ? function->dump_offset : 0;
	study->is_overwritten = !now || now->function != number || now->end - now->start != size;
	if (jit->dump_path) {
		free(study->subject.path);
		study->subject.path = estrdup(jit->dump_path);
	}
}

static void ask_for_listing(struct kept_listing *kept, struct annotation_job *study)
{
	const struct dso *const dso = kept->function.dso;
	const struct sym_location sym = dso_resolve(dso, kept->function.offset);

	kept->state = sym.symbol ? LISTING_STUDIED : LISTING_READY;
	if (!sym.symbol)
		return;
	study->listing.address = address_of(dso, kept->function.offset);
	study->listing.size = MIN(sym.symbol->size, MAX_LISTED_BYTES);
	study->syntax = kept->syntax;
	study->debug_remedy = dso_lines_remedy(dso, dso_label(dso, &sym, &(struct label_buffer){ 0 }));
	if (sym.symbol->size > MAX_LISTED_BYTES)
		vector_push(&study->listing.remarks, estrdup("Only its first megabyte is shown."));
	if (dso_is_kernel(dso) && (sym.module || dso->kind != DSO_KERNEL) && sym_is_named(&sym))
		study->fleeting_name = estrdup(symtab_name(&dso->table, sym.symbol));
	if (dso->jit)
		describe_generated(dso->jit, (size_t)(sym.symbol - dso->table.symbols.items), sym.symbol->size, study);
}

void inspection_study(struct annotation_cache *annotations, struct dso *dso)
{
	static const struct job_type type = { run, finish, destroy, JOB_BACKGROUND };
	struct dso_annotations *const inspection = dso->inspection;
	struct kept_listing *wanted = NULL;

	vector_for_each(kept, &annotations->listings)
		if (kept->function.dso == dso && kept->state == LISTING_WANTED)
			wanted = kept;
	if (inspection->study || !(wanted || inspection->wanted.count))
		return;

	struct study_job *const job = ecalloc(1, sizeof(*job));
	struct annotation_job *const study = &job->study;

	job->job.type = &type;
	job->annotations = annotations;
	job->dso = dso;
	dso_file_init(&study->subject, dso, &annotations->loader->search);
	study->fetched_fd = fcntl(inspection->fetched_fd, F_DUPFD_CLOEXEC, 0);
	study->kernel_text_start = annotations->loader->kernel_text.start;
	study->reader = inspection->reader;
	study->has_no_lines = inspection->has_no_lines;
	vector_for_each(offset, &inspection->wanted)
		vector_push(&study->srclines,
		            (struct found_srcline){ .offset = *offset, .address = address_of(dso, *offset) });
	if (wanted)
		ask_for_listing(wanted, study);
	vector_deinit(&inspection->wanted);
	inspection->reader = NULL;
	inspection->study = study;
	workers_submit(annotations->loader->workers, &job->job);
}
