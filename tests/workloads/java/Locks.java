import java.io.FileOutputStream;
import java.util.concurrent.locks.ReentrantLock;

/** A monitor and a ReentrantLock are each held 20 ms at a time and wanted by another thread, while main writes. */
public class Locks {
	static final Object monitor = new Object();
	static final ReentrantLock lock = new ReentrantLock();

	static void nap(int milliseconds) {
		try {
			Thread.sleep(milliseconds);
		} catch (InterruptedException ignored) {
		}
	}

	static void holdMonitor() { synchronized (monitor) { nap(20); } }
	static void wantMonitor() { synchronized (monitor) { } }
	static void holdLock() { lock.lock(); nap(20); lock.unlock(); }
	static void wantLock() { lock.lock(); lock.unlock(); }

	static void repeat(Runnable task, int pause) {
		new Thread(() -> { for (;; nap(pause)) task.run(); }).start();
	}

	public static void main(String[] arguments) throws Exception {
		repeat(Locks::holdMonitor, 3);
		repeat(Locks::wantMonitor, 1);
		repeat(Locks::holdLock, 3);
		repeat(Locks::wantLock, 1);
		System.out.println("ready");
		for (FileOutputStream out = new FileOutputStream("/dev/null");; nap(5))
			out.write(1);
	}
}
