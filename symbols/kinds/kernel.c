#include "symbols/kinds/kernel.h"

#include "src/base/file.h"
#include "src/base/hash.h"
#include "symbols/dso/dso_ops.h"
#include "symbols/kernel/kcore.h"
#include "symbols/kinds/saved.h"
#include <fcntl.h>

struct kallsyms_job {
	struct dso_job base;
	bool wants_kernel;    /* read the kernel's own symbols too, not only the modules' */
	char *module_list;    /* /proc/modules: the previous text at first, then the job's own */
	bool has_all_modules; /* some DSO has the symbols of every module in `module_list` */
	bool has_same_modules;
	struct search_paths search;
	bool has_kcore, has_vmlinux;
	struct kernel_text text;
	struct symtab table;
	enum dso_error error;
};

static bool has_kcore(void)
{
	AUTO_CLOSE int fd = open("/proc/kcore", O_RDONLY | O_CLOEXEC);

	return fd >= 0;
}

/* With -k, annotation says what is wrong with that file. */
static bool has_vmlinux(const struct search_paths *search, struct build_id id)
{
	AUTO_HELD struct held_file *file =
		*search->vmlinux ? NULL : kernel_open_vmlinux(search, &id, 0, &(uint64_t){ 0 });

	return *search->vmlinux || file;
}

static void read_kallsyms(struct job *base)
{
	struct kallsyms_job *const job = (struct kallsyms_job *)base;
	AUTO_FREE char *before = file_read("/proc/modules");

	job->has_same_modules = job->has_all_modules && kallsyms_same_modules(before, job->module_list);
	if (job->has_same_modules)
		return;

	AUTO_FCLOSE FILE *symbols = file_open("/proc/kallsyms");
	AUTO_FREE char *earlier = job->module_list;

	job->error = symbols ? kallsyms_read(symbols, before, &job->table, job->wants_kernel ? &job->text : NULL)
	                     : dso_error_of_errno(errno, DSO_ERROR_HIDDEN);
	job->module_list = file_read("/proc/modules");
	job->has_kcore = job->wants_kernel && has_kcore();
	job->has_vmlinux = job->wants_kernel && has_vmlinux(&job->search, kernel_build_id());
	job->has_all_modules = kallsyms_drop_moved(&job->table, earlier, before, job->module_list);
}

static void finish_kallsyms(struct job *base)
{
	struct kallsyms_job *const job = (struct kallsyms_job *)base;
	struct dso *const dso = job->base.request.dso;
	struct kernel *const kernel = dso_data(dso);

	if (job->wants_kernel) {
		kernel->text = job->text;
		kernel->has_kcore = job->has_kcore;
		kernel->has_vmlinux = job->has_vmlinux;
		kernel->follows_modules = !job->error;
	}
	if (!job->has_same_modules) {
		free(kernel->module_list);
		kernel->module_list = job->module_list;
		kernel->complete_modules = job->has_all_modules ? dso : NULL;
		job->module_list = NULL;
	} else if (kernel->complete_modules && kallsyms_same_modules(job->module_list, kernel->module_list)) {
		dso_set_canonical(dso, kernel->complete_modules);
	}
	dso_set_symbols(dso, &job->table, job->error);
	loader_finish(&job->base);
}

static void destroy_kallsyms(struct job *base)
{
	struct kallsyms_job *const job = (struct kallsyms_job *)base;

	symtab_deinit(&job->table);
	free(job->module_list);
	free(job);
}

static void load_running(struct dso *dso)
{
	static const struct job_type kernel_type = { read_kallsyms, finish_kallsyms, destroy_kallsyms, JOB_ORDINARY };
	static const struct job_type modules_type = { read_kallsyms, finish_kallsyms, destroy_kallsyms, JOB_URGENT };
	const struct kernel *const kernel = dso_data(dso);
	struct kallsyms_job *const job = emalloc(sizeof(*job));

	*job = (struct kallsyms_job){ .base = dso_job_for(dso),
		                      .wants_kernel = dso == kernel->dso,
		                      .search = dso_pool_loader(kernel->pool)->search->paths,
		                      .module_list = kernel->module_list ? estrdup(kernel->module_list) : NULL,
		                      .has_all_modules = kernel->complete_modules };
	loader_submit(&job->base, job->wants_kernel ? &kernel_type : &modules_type);
}

/* Nothing waits for the thread that reads a recording, so it needs no worker. Each module becomes a DSO of its own. */
static void load_recorded(struct dso *dso)
{
	struct kernel *const kernel = dso_data(dso);
	const struct loader *const loader = dso_pool_loader(kernel->pool);
	struct symtab all = { 0 };
	const enum dso_error error =
		recorded_kernel_read(kernel->recorded, &loader->search->paths, &loader->origin, &all, &kernel->text);
	size_t kept = 0;

	vector_for_each(module, &kernel->recorded->modules) {
		struct symtab table = { 0 };
		const enum dso_error module_error = recorded_kernel_read_module(kernel->recorded, module, &all, &table);

		address_space_fill(&kernel->ksymbols,
		                   &(struct mapping){ .start = module->start,
		                                      .end = module->end,
		                                      .dso = saved_dso_create(
							      kernel->pool,
							      hash_string(dso_pool_count(kernel->pool), module->name),
							      DSO_KERNEL, module->name, &table, module_error, NULL) });
	}
	vector_for_each(symbol, &all.symbols)
		if (!symtab_module(&all, symbol) || kernel->recorded->kallsyms)
			all.symbols.items[kept++] = *symbol;
	all.symbols.count = kept;
	kernel->has_kcore = kernel->recorded->is_running && has_kcore();
	kernel->has_vmlinux = has_vmlinux(&loader->search->paths, kernel->recorded->build_id);
	dso_set_symbols(dso, &all, error);
}

/* The `data` of a dso_file: what a worker needs to read kernel code. */
struct kernel_file {
	uint64_t text_start;
	bool is_running;          /* so /proc/kcore has its code */
	struct build_id build_id; /* of the recorded kernel, if that is not running */
	char transient_symbol[];  /* the name of a module or BPF function, which may have gone; else empty */
};

static void open_vmlinux(struct dso_file *file)
{
	const struct kernel_file *const kernel = file->data;
	const struct build_id id = kernel->is_running ? kernel_build_id() : kernel->build_id;

	file->located.file = kernel_open_vmlinux(&file->search->paths, &id, kernel->text_start, &file->load_bias);
	file->located.stamp = locate_stamp(file->located.file);
	if (!file->located.file && *file->search->paths.vmlinux && !file->no_lines)
		file->no_lines = easprintf("No lines: %s is not the kernel that ran, by its build id.",
		                           file->search->paths.vmlinux);
}

static const char *read_code(const struct dso_file *file, const struct held_file *elf, uint64_t address, uint8_t *bytes,
                             size_t size)
{
	const struct kernel_file *const kernel = file->data;
	const char *const symbol = kernel->transient_symbol;

	if (!(kernel->is_running && kernel_read_code(address, bytes, size)) &&
	    !(elf && !*symbol && parse_code(elf, address - file->load_bias, bytes, size)))
		return file->missing;
	return *symbol && !kernel_still_has(symbol, address) ? "It is no longer in the kernel." : NULL;
}

static void describe_code(const struct kernel *kernel, const struct dso *dso, const struct sym_location *function,
                          struct dso_file *file)
{
	const struct recorded_kernel *const recorded = kernel->recorded;
	const bool is_transient = function && sym_is_named(function) && (function->module || dso != kernel->dso);
	const char *const symbol = is_transient ? symtab_name(dso_symtab(dso), function->symbol) : "";
	struct kernel_file *const data = file->data = ecalloc(1, sizeof(*data) + strlen(symbol) + 1);

	data->text_start = kernel->text.start;
	data->is_running = !recorded || recorded->is_running;
	data->build_id = recorded ? recorded->build_id : (struct build_id){ 0 };
	memcpy(data->transient_symbol, symbol, strlen(symbol) + 1);
	file->open = dso == kernel->dso ? open_vmlinux : NULL;
	file->read_code = read_code;
	file->no_lines = is_transient ? estrdup("No lines. ptop reads none for modules and BPF.") : NULL;
	file->missing =
		recorded ? "Kernel code needs the vmlinux of the kernel that was recorded (-k)."
			 : "Kernel code needs /proc/kcore, which only root can read and some kernels lack, or this "
			   "kernel's vmlinux (-k).";
}

static void describe_file(const struct dso *dso, const struct sym_location *function, struct dso_file *file)
{
	describe_code(dso_data(dso), dso, function, file);
}

static bool lacks_code(const struct dso *dso)
{
	const struct kernel *const kernel = dso_data(dso);

	return !kernel->has_kcore && !(kernel->has_vmlinux && dso == kernel->dso);
}

static const struct dso_ops running_ops = { .load = load_running,
	                                    .describe_file = describe_file,
	                                    .lacks_code = lacks_code };
static const struct dso_ops recorded_ops = { .load = load_recorded,
	                                     .describe_file = describe_file,
	                                     .lacks_code = lacks_code };

/* The `data` of a BPF program or a trampoline. Its one symbol starts at offset 0. */
struct ksymbol {
	const struct kernel *kernel;
	uint64_t address;
};

static void describe_ksymbol(const struct dso *dso, const struct sym_location *function, struct dso_file *file)
{
	describe_code(((const struct ksymbol *)dso_data(dso))->kernel, dso, function, file);
}

static bool ksymbol_lacks_code(const struct dso *dso)
{
	return !((const struct ksymbol *)dso_data(dso))->kernel->has_kcore;
}

static uint64_t ksymbol_address_of(const struct dso *dso, uint64_t offset)
{
	return ((const struct ksymbol *)dso_data(dso))->address + offset;
}

static uint64_t ksymbol_offset_of(const struct dso *dso, uint64_t address)
{
	return address - ksymbol_address_of(dso, 0);
}

void kernel_add_ksymbol(struct kernel *kernel, uint64_t start, uint64_t end, const char *name, bool is_bpf,
                        uint64_t time_ns)
{
	static const struct dso_ops ops = { .describe_file = describe_ksymbol,
		                            .lacks_code = ksymbol_lacks_code,
		                            .address_of = ksymbol_address_of,
		                            .offset_of = ksymbol_offset_of,
		                            .destroy = free,
		                            .ids_are_names = true };
	struct ksymbol *const data = emalloc(sizeof(*data));
	struct dso *const dso =
		dso_create(kernel->pool,
	                   &(struct dso_config){ .kind = DSO_KSYMBOL, .ops = &ops, .data = data, .path = "[kernel]" });

	*data = (struct ksymbol){ kernel, start };
	dso_add_symbol(dso,
	               &(struct symbol_source){ .size = end - start, .name = name, .module = is_bpf ? "bpf" : NULL });
	address_space_map(
		&kernel->ksymbols,
		&(struct mapping){ .start = start, .end = end, .bias = start, .since_ns = time_ns, .dso = dso });
}

void kernel_remove_ksymbol(struct kernel *kernel, uint64_t start, uint64_t end)
{
	address_space_unmap(&kernel->ksymbols, start, end);
}

static struct dso *create(struct kernel *kernel, enum dso_kind kind)
{
	return dso_create(kernel->pool, &(struct dso_config){ .kind = kind,
	                                                      .ops = kernel->recorded ? &recorded_ops : &running_ops,
	                                                      .data = kernel,
	                                                      .path = "[kernel]" });
}

void kernel_init(struct kernel *kernel, struct dso_pool *pool, struct recorded_kernel *recorded)
{
	*kernel = (struct kernel){ .pool = pool, .recorded = recorded };
	kernel->dso = create(kernel, DSO_KERNEL);
}

void kernel_deinit(struct kernel *kernel)
{
	vector_deinit(&kernel->ksymbols);
	free(kernel->module_list);
}

void kernel_prepare(struct kernel *kernel)
{
	if (dso_state(kernel->dso) == DSO_UNLOADED)
		dso_load(kernel->dso, &(struct mapping_owner){ 0 }, 0);
}

struct dso_offset kernel_locate(struct kernel *kernel, uint64_t address, uint64_t first_ns, uint64_t last_ns)
{
	kernel_prepare(kernel);

	const struct mapping *const ksymbol = address_space_find(&kernel->ksymbols, address);
	if (ksymbol)
		return (struct dso_offset){ ksymbol->since_ns > first_ns ? NULL : ksymbol->dso,
			                    address - ksymbol->bias };
	if (!kernel->follows_modules || (address >= kernel->text.start && address < kernel->text.end))
		return (struct dso_offset){ kernel->dso, address };

	/*
	 * No record tells when a module is loaded or unloaded, so a sample in one needs a read of kallsyms that ends
	 * after it.
	 */
	if (!kernel->modules ||
	    (dso_state(kernel->modules) == DSO_LOADED && dso_requested_ns(kernel->modules) < last_ns)) {
		kernel->modules = create(kernel, DSO_MODULES);
		dso_load(kernel->modules, &(struct mapping_owner){ 0 }, 0);
	}
	return (struct dso_offset){ kernel->modules, address };
}

void kernel_mark(const struct kernel *kernel)
{
	dso_mark_whole(kernel->dso);
	if (kernel->modules)
		dso_mark_whole(kernel->modules);
	if (kernel->complete_modules)
		dso_mark_whole(kernel->complete_modules);
	address_space_mark(&kernel->ksymbols);
}

bool kernel_read_as_it_ran(struct kernel *kernel, uint64_t address, uint8_t *bytes, size_t size)
{
	kernel_prepare(kernel);
	return kernel->recorded
	               ? recorded_kernel_read_code(kernel->recorded, &dso_pool_loader(kernel->pool)->search->paths,
	                                           &kernel->text, address, bytes, size)
	               : kernel_read_code(address, bytes, size);
}
