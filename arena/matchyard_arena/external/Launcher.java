import java.io.BufferedOutputStream;
import java.io.File;
import java.io.FileDescriptor;
import java.io.FileOutputStream;
import java.io.FilterInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.util.stream.Stream;

/**
 * Hosts the referee of an unmodified CodinGame SDK game for one match after another, in one JVM.
 * Matchyard runs the bots, and speaks the SDK's own protocol to the referee on stdin and stdout.
 * The arguments are the game's class path.
 */
public class Launcher {
    /** Libraries that hold no game state. They are loaded once, and so stay compiled. */
    private static final String[] SHARED = {"com.google.", "org.apache.", "org.aopalliance.", "org.objectweb.",
        "org.slf4j.", "net.sf.cglib.", "javax.", "jakarta."};

    public static void main(String[] classPath) throws Exception {
        URL[] urls = new URL[classPath.length];
        for (int i = 0; i < urls.length; i++) {
            urls[i] = new File(classPath[i]).toURI().toURL();
        }
        ClassLoader libraries = new URLClassLoader(urls, ClassLoader.getPlatformClassLoader());
        Thread.currentThread().setContextClassLoader(libraries);
        PrintStream out = new PrintStream(
            new BufferedOutputStream(new FileOutputStream(FileDescriptor.out), 1 << 16), false, "UTF-8");
        InputStream in = new Conversation(System.in, out);
        System.setOut(System.err); // What the game prints must not pass for the protocol.
        System.setProperty("game.mode", "multi");

        while (skipToNextMatch(in)) {
            try (URLClassLoader game = new FreshGame(urls, libraries)) {
                game.loadClass("com.codingame.gameengine.core.RefereeMain")
                    .getMethod("start", InputStream.class, PrintStream.class)
                    .invoke(null, in, out);
            } catch (Throwable failure) {
                out.flush();
                (failure.getCause() == null ? failure : failure.getCause()).printStackTrace();
                System.exit(1);
            }
        }
        System.exit(0); // A game may have left threads running.
    }

    /** A zero byte opens each match. The last match may have left a request unread. */
    private static boolean skipToNextMatch(InputStream in) throws Exception {
        int next;
        do {
            next = in.read();
        } while (next > 0);
        return next == 0;
    }

    /** Loads the game's classes anew, so that no static field carries over from an earlier match. */
    private static class FreshGame extends URLClassLoader {
        FreshGame(URL[] urls, ClassLoader libraries) {
            super(urls, libraries);
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            synchronized (getClassLoadingLock(name)) {
                Class<?> loaded = findLoadedClass(name);
                if (loaded != null) {
                    return loaded;
                }
                boolean own = Stream.of(SHARED).noneMatch(name::startsWith)
                    && findResource(name.replace('.', '/') + ".class") != null;
                return own ? findClass(name) : super.loadClass(name, resolve);
            }
        }
    }

    /** Input that sends what the referee has written before it waits, and that outlives a match. */
    private static class Conversation extends FilterInputStream {
        private final PrintStream out;

        Conversation(InputStream in, PrintStream out) {
            super(in);
            this.out = out;
        }

        @Override
        public int read() throws IOException {
            out.flush();
            return super.read();
        }

        @Override
        public int read(byte[] bytes, int offset, int length) throws IOException {
            out.flush();
            return super.read(bytes, offset, length);
        }

        @Override
        public void close() {}
    }
}
