/* Hands a study to a worker, and takes in what it has found. */
#include "symbols/inspection.h"

#include <inttypes.h>

#include "src/base/clock.h"
#include "src/base/hash.h"
#include "symbols/demangle.h"
#include "symbols/jit.h"

struct study_job {
	struct job job;
	struct inspector *inspector; /* these two are for `finish` alone */
	struct image *image;
	struct study study;
};

static void run(struct job *job)
{
	study_run(&((struct study_job *)job)->study);
}

static void destroy(struct job *job)
{
	study_deinit(&((struct study_job *)job)->study);
	free(job);
}

/* What an offset in the image's table is above the address of the code. */
static uint64_t address_of(const struct image *image, uint64_t offset)
{
	const struct symbol *const symbol = image->jit ? symtab_find(&image->table, offset) : NULL;

	if (symbol)
		return image->jit->functions.items[symbol - image->table.symbols.items].address + offset -
		       symbol->start;
	symtab_to_address(&image->table, &offset);
	return offset + image->base;
}

static uint64_t offset_of(const struct image *image, uint64_t address)
{
	struct jit_part parts[MAX_JIT_PARTS];

	if (image->jit)
		return jit_locate(image, address, NEVER, NEVER, parts) ? parts[0].offset : 0;
	address -= image->base;
	return symtab_to_offset(&image->table, &address) ? address : UINT64_MAX;
}

/* Modules and BPF call the kernel too. */
static void name_target(const struct inspector *inspector, struct kept_listing *kept, struct instruction *instruction)
{
	struct image *image = kept->function.image;
	struct place place = image_find_place(image, offset_of(image, instruction->target));
	struct label_buffer buffer;

	if (!place.symbol && image_is_kernel(image))
		place = image_find_place(image = inspector->kernel, instruction->target);
	if (!place.symbol)
		return;

	const uint64_t start = symtab_function_offset(&image->table, place.offset);

	/* Kernel symbols have no sizes, so what is far into one may be anything: a module's trampolines, say. */
	if (image_is_kernel(image) && place.offset - start > KERNEL_STUB_SIZE)
		return;

	const char *const label = image_symbol_label(image, &place, &buffer);
	AUTO_FREE char *name = place.offset == start || image_is_kernel(image)
	                               ? estrdup(label)
	                               : easprintf("%s+0x%" PRIx64, label, place.offset - start);

	instruction->target_name = strings_intern(&kept->listing.strings, name);
	instruction->callee = (struct function_id){ place.dso_id, place.symbol_id };
	vector_push(&kept->callees, (struct function){ image, start, instruction->callee });
}

static void take_listing(const struct inspector *inspector, struct kept_listing *kept, struct study *study)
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
			name_target(inspector, kept, instruction);
	}
}

void inspection_keep_site(struct inspection *inspection, uint64_t offset, const struct site *site)
{
	struct known_site *const known = map_insert(&inspection->sites, &offset, NULL);

	known->is_found = true;
	known->info = (struct line_info){
		.site = { strings_intern(&inspection->strings, site->file),
		          strings_intern(&inspection->strings, site->inlined),
		          strings_intern(&inspection->strings, site->chain), site->line },
		.line_id = site->file ? hash_string(site->line, site->file) : 0,
		.inlined_id = site->inlined ? hash_string(0, site->inlined) : 0,
	};
}

static void finish(struct job *base)
{
	struct study_job *const job = (struct study_job *)base;
	struct inspection *const inspection = job->image->inspection;
	struct study *const study = &job->study;

	inspection->study = NULL;
	inspection->used_ns = now_ns();
	if (!inspection->is_outdated) {
		inspection->reader = study->reader;
		inspection->has_no_lines = study->has_no_lines;
		if (study->subject.trouble)
			job->image->lines_trouble = study->subject.trouble;
		study->reader = NULL;
		vector_for_each(found, &study->sites)
			inspection_keep_site(inspection, found->offset, &found->site);
		vector_for_each(kept, &job->inspector->listings)
			if (kept->function.image == job->image && kept->state == LISTING_STUDIED)
				take_listing(job->inspector, kept, study);
	}
	inspection->is_outdated = false;
	if (inspection->has_no_lines)
		inspector_fetch(job->inspector, job->image);
	inspection_study(job->inspector, job->image);
}

static void describe_generated(const struct jit *jit, size_t number, uint64_t size, struct study *study)
{
	const struct jit_code *const function = &jit->functions.items[number];
	const struct jit_range *const now = jit_ranges_find(&jit->now, function->address);

	study->subject.witness = jit->witness;
	study->subject.file.access = jit->cursor.access;
	study->subject.identity.inode = jit->cursor.inode;
	study->dump_offset = jit->dump_path ? function->dump_offset : 0;
	study->is_overwritten = !now || now->function != number || now->end - now->start != size;
	if (jit->dump_path) {
		free(study->subject.path);
		study->subject.path = estrdup(jit->dump_path);
	}
}

static void ask_for_listing(struct kept_listing *kept, struct study *study)
{
	const struct image *const image = kept->function.image;
	const struct place place = image_find_place(image, kept->function.offset);

	kept->state = place.symbol ? LISTING_STUDIED : LISTING_READY;
	if (!place.symbol)
		return;
	study->listing.address = address_of(image, kept->function.offset);
	study->listing.size = MIN(place.symbol->size, MAX_LISTED_BYTES);
	study->syntax = kept->syntax;
	study->debug_remedy = image_lines_remedy(image, image_dso_label(image, &place, &(struct label_buffer){ 0 }));
	if (place.symbol->size > MAX_LISTED_BYTES)
		vector_push(&study->listing.remarks, estrdup("Only its first megabyte is shown."));
	if (image_is_kernel(image) && (place.module || image->kind != IMAGE_KERNEL) && place_is_named(&place))
		study->fleeting_name = estrdup(symtab_name(&image->table, place.symbol));
	if (image->jit)
		describe_generated(image->jit, (size_t)(place.symbol - image->table.symbols.items), place.symbol->size,
		                   study);
}

void inspection_study(struct inspector *inspector, struct image *image)
{
	static const struct job_type type = { run, finish, destroy, JOB_BACKGROUND };
	struct inspection *const inspection = image->inspection;
	struct kept_listing *wanted = NULL;

	vector_for_each(kept, &inspector->listings)
		if (kept->function.image == image && kept->state == LISTING_WANTED)
			wanted = kept;
	if (inspection->study || !(wanted || inspection->wanted.count))
		return;

	struct study_job *const job = ecalloc(1, sizeof(*job));
	struct study *const study = &job->study;

	job->job.type = &type;
	job->inspector = inspector;
	job->image = image;
	study_subject_init(&study->subject, image, &inspector->loader->search);
	study->fetched_fd = fcntl(inspection->fetched_fd, F_DUPFD_CLOEXEC, 0);
	study->kernel_text_start = inspector->loader->kernel_text.start;
	study->reader = inspection->reader;
	study->has_no_lines = inspection->has_no_lines;
	vector_for_each(offset, &inspection->wanted)
		vector_push(&study->sites,
		            (struct found_site){ .offset = *offset, .address = address_of(image, *offset) });
	if (wanted)
		ask_for_listing(wanted, study);
	vector_deinit(&inspection->wanted);
	inspection->reader = NULL;
	inspection->study = study;
	workers_submit(inspector->loader->workers, &job->job);
}
