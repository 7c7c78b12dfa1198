package rayflow.hive;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.OutputStream;
import java.io.PrintStream;
import java.net.StandardProtocolFamily;
import java.net.UnixDomainSocketAddress;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import org.apache.hadoop.hive.shims.Hadoop23Shims;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.config.Configurator;
import org.apache.spark.SparkConf;
import org.apache.spark.SparkContext;

/** One Spark that serves every Hive script of a home folder. Its settings come on standard input. */
public final class Engine {
    static final ObjectMapper JSON = new ObjectMapper();
    static SparkContext spark;

    private static final Path SOCKET = Path.of("engine.sock");
    /** Spark keeps a little of each session for good, so an engine that has served this many is replaced. */
    private static final int MOST_SESSIONS = 200;

    private static String version;
    private static int open, served;
    private static long lastUsed;

    public static void main(String[] arguments) {
        try {
            serve(JSON.readTree(System.in));
        } catch (Throwable error) {
            System.err.println(error);
            System.exit(1);
        }
    }

    private static void serve(JsonNode settings) throws Exception {
        version = settings.get("version").asText();
        SparkConf conf = new SparkConf(false);
        settings.get("spark").properties().forEach(each -> conf.set(each.getKey(), each.getValue().asText()));
        // Hive would ask whatever serves hdfs:// for its encryption zones, which only a name node has.
        var encryption = Hadoop23Shims.class.getDeclaredField("hdfsEncryptionSupport");
        encryption.setAccessible(true);
        encryption.set(null, false);
        spark = new SparkContext(conf);

        var server = ServerSocketChannel.open(StandardProtocolFamily.UNIX).bind(UnixDomainSocketAddress.of(SOCKET));
        // From here on a message could quote a statement, and with it one action's secret.
        Configurator.setAllLevels("", Level.OFF);
        System.setOut(new PrintStream(OutputStream.nullOutputStream()));
        System.setErr(System.out);
        lastUsed = System.nanoTime();
        new Thread(() -> exitWhenIdle(settings.get("idle").asDouble())).start();
        while (true) {
            SocketChannel channel = server.accept();
            new Thread(null, new Connection(channel), "connection", 16 << 20).start();
        }
    }

    /** Whether this engine can serve a client. One of another version or other settings gives way when it is free. */
    static synchronized boolean admit(String wanted) {
        boolean fits = version.equals(wanted);
        // The pause lets the client that started it have its turn.
        if (open == 0 && (fits ? served >= MOST_SESSIONS : served > 0 || idleSeconds() > 2)) System.exit(0);
        if (fits) open++;
        return fits;
    }

    static synchronized void release(boolean hadSession) {
        open--;
        if (hadSession) served++;
        lastUsed = System.nanoTime();
    }

    private static double idleSeconds() {
        return (System.nanoTime() - lastUsed) / 1e9;
    }

    private static void exitWhenIdle(double seconds) {
        while (true) {
            synchronized (Engine.class) {
                boolean isUseless = idleSeconds() > seconds || !Files.exists(SOCKET) || spark.isStopped();
                if (open == 0 && isUseless) System.exit(0);
            }
            java.util.concurrent.locks.LockSupport.parkNanos(250_000_000);
        }
    }
}
