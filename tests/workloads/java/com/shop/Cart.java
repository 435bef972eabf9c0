package com.shop;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.locks.LockSupport;
import java.util.function.LongUnaryOperator;

/** Cart MODE SECONDS [ARGUMENT]: runs the method that MODE names over and over. It builds with Java 8 and later. */
public class Cart {
	static long sink;
	static long end;

	static void sixty() { long x = sink; for (long i = 0; i < 60042; i++) x *= x + 3; sink = x; }
	static void thirty() { long x = sink; for (long i = 0; i < 30021; i++) x *= x + 3; sink = x; }
	static void ten() { long x = sink; for (long i = 0; i < 10007; i++) x *= x + 3; sink = x; }

	/** Three methods take 60%, 30% and 10% of the time. The compilers are free to inline them. */
	static void split() { sixty(); thirty(); ten(); }

	static final LongUnaryOperator[] STEPS = { x -> x + 1, x -> x * 3, x -> x ^ 5 };
	static final long[] FROM = new long[64], TO = new long[64];
	static MethodHandle handle;

	static long third(long x) { System.arraycopy(FROM, 0, TO, 0, (int) (x & 31) + 32); return x + 1; }
	static long second(long x) throws Throwable { return (long) handle.invokeExact(x); }
	static long first(long x) throws Throwable { return second(STEPS[(int) (x & 0xffff) % 3].applyAsLong(x)); }

	/** Does little but call: through an interface, a method handle and a stub. */
	static void calls() throws Throwable { for (int i = 0; i < 1000; i++) sink += first(i); }

	static native void inC();
	static void fromC() { ten(); }

	/** Spends time in C, which calls back. */
	static void jni() { inC(); }

	static class Price { long of() { return 1; } }
	static class Discount extends Price { long of() { return 2; } }
	static Price price = new Price();

	static void stay() throws Exception {
		price = (Price) Class.forName("com.shop.Cart$Discount").getDeclaredConstructor().newInstance();
		System.out.println("ready");
		while (System.nanoTime() < end)
			split();
	}
	static void doomed(boolean isLast) throws Exception { sink += price.of(); inner(isLast); }
	static void inner(boolean isLast) throws Exception { if (isLast) stay(); }

	/** Loads a class on whose absence the compiled doomed relies, and goes on below that frame. */
	static void deoptimized() throws Exception {
		for (int i = 0; i <= 100000; i++)
			doomed(i == 100000);
	}

	static class Loader extends ClassLoader {
		Runnable load(byte[] bytes) throws Exception {
			return (Runnable) defineClass(null, bytes, 0, bytes.length).getDeclaredConstructor().newInstance();
		}
	}
	public static class Apple implements Runnable { public void run() { long x = 1; for (long i = 0; i < 20000; i++) x *= x + 3; last = x; } long last; }
	public static class Lemon implements Runnable { public void run() { long x = 1; for (long i = 0; i < 20000; i++) x *= x + 3; last = x; } long last; }

	static void runOnce(String name) throws Exception {
		Runnable fruit = new Loader().load(Files.readAllBytes(Paths.get(System.getProperty("java.class.path"), "com/shop/Cart$" + name + ".class")));
		for (long until = System.nanoTime() + 150000000; System.nanoTime() < until;)
			fruit.run();
	}
	static void apples() throws Exception { runOnce("Apple"); System.gc(); }
	static void lemons() throws Exception { runOnce("Lemon"); System.gc(); }

	/** Two classes of one shape take turns to be loaded, compiled and unloaded. */
	static void unloading() throws Exception { apples(); lemons(); }

	static void nap() { while (true) LockSupport.parkNanos(20000000); }
	static synchronized void hold() { nap(); }
	static synchronized void queue() { sink++; }

	/** One thread keeps waking while it holds a lock, and another waits for that lock for good. */
	static void waits() throws Exception {
		Thread holder = new Thread(Cart::hold, "holder"), waiter = new Thread(Cart::queue, "waiter");

		holder.setDaemon(true);
		waiter.setDaemon(true);
		holder.start();
		while (holder.getState() != Thread.State.TIMED_WAITING)
			Thread.yield();
		waiter.start();
		while (waiter.getState() != Thread.State.BLOCKED)
			Thread.yield();
		System.out.println("ready");
		Thread.sleep((end - System.nanoTime()) / 1000000 + 1);
	}

	static void fresh() { for (int i = 0; i < 200; i++) split(); }
	static void resumed() { Thread.yield(); for (int i = 0; i < 200; i++) split(); }
	static void task() { fresh(); resumed(); }

	/** A virtual thread works before and after it has yielded. It needs Java 21. */
	static void virtual() throws Exception {
		((Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, (Runnable) Cart::task)).join();
	}

	static void serve(String mode) throws Throwable {
		switch (mode) {
		case "split": split(); break;
		case "calls": calls(); break;
		case "jni": jni(); break;
		case "deoptimized": deoptimized(); break;
		case "unloading": unloading(); break;
		case "waits": waits(); break;
		case "virtual": virtual(); break;
		default: throw new IllegalArgumentException(mode);
		}
	}

	public static void main(String[] arguments) throws Throwable {
		String mode = arguments[0];

		end = System.nanoTime() + (long) (Double.parseDouble(arguments[1]) * 1e9);
		handle = MethodHandles.lookup().findStatic(Cart.class, "third", MethodType.methodType(long.class, long.class));
		if (mode.equals("jni"))
			System.load(arguments[2]);
		if (!mode.equals("deoptimized") && !mode.equals("waits"))
			System.out.println("ready");
		while (System.nanoTime() < end)
			serve(mode);
	}
}
