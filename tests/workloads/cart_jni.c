/*
 * The native method of java/com/shop/Cart.java: it works for a while, and then calls back. It declares the little that
 * it needs of JNI, whose table of functions never changes, so that it builds without a JDK's headers.
 */
#include <stdint.h>

enum {
	GET_STATIC_METHOD_ID = 113,
	CALL_STATIC_VOID_METHOD = 141
};

typedef void (*const *jni_table)(void);
typedef void *method_finder(jni_table *env, void *class, const char *name, const char *signature);
typedef void method_caller(jni_table *env, void *class, void *method, ...);

void Java_com_shop_Cart_inC(jni_table *env, void *class);

static volatile uint64_t sink;

__attribute__((noinline)) static void work_in_c(void)
{
	for (uint32_t i = 0; i < 10000; i++)
		sink = sink * sink + 3;
}

void Java_com_shop_Cart_inC(jni_table *env, void *class)
{
	((method_caller *)(*env)[CALL_STATIC_VOID_METHOD])(
		env, class, ((method_finder *)(*env)[GET_STATIC_METHOD_ID])(env, class, "fromC", "()V"));
	work_in_c();
	sink++;
}
