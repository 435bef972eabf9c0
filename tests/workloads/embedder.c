/* embedder SCRIPT ARG...: a program of another name that has Python in it. It declares what it needs of Python's
 * headers. */
int Py_BytesMain(int argc, char **argv);

__attribute__((noinline)) static int host_runs_script(int argc, char **argv)
{
	const int status = Py_BytesMain(argc, argv);

	__asm__ volatile(""); /* no tail call */
	return status;
}

int main(int argc, char **argv)
{
	return host_runs_script(argc, argv);
}
