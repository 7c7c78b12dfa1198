package rayflow.hive;

import com.fasterxml.jackson.databind.JsonNode;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.SocketChannel;
import java.nio.charset.StandardCharsets;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;

/** One client's requests, each a line of JSON. When the client goes, however it goes, its query is stopped. */
final class Connection implements Runnable {
    private static final JsonNode END = Engine.JSON.nullNode();
    private static Session forPartitions;

    private final SocketChannel channel;
    private final BlockingQueue<JsonNode> requests = new LinkedBlockingQueue<>();
    private volatile Session session;
    private volatile boolean isGone;

    Connection(SocketChannel channel) {
        this.channel = channel;
    }

    @Override
    public void run() {
        new Thread(this::read).start();
        try (channel) {
            JsonNode hello = requests.take();
            if (hello == END || !Engine.admit(hello.get("version").asText())) return;
            try {
                send("done", true);
                for (JsonNode request; (request = requests.take()) != END && !isGone; ) answer(request, hello);
            } finally {
                try {
                    if (session != null) session.close();
                } finally {
                    Engine.release(session != null);
                }
            }
        } catch (IOException | UncheckedIOException | InterruptedException gone) {
            // There is nobody to tell.
        }
    }

    private void read() {
        try {
            var lines = new BufferedReader(Channels.newReader(channel, StandardCharsets.UTF_8));
            for (String line; (line = lines.readLine()) != null; ) requests.add(Engine.JSON.readTree(line));
        } catch (IOException gone) {
            // The same as the end of its requests.
        }
        isGone = true;
        requests.add(END);
        if (session != null) session.cancel();
    }

    private void answer(JsonNode request, JsonNode hello) {
        try {
            if (request.has("partition")) {
                send("done", hasPartition(request, hello.get("options")));
                return;
            }
            Turns.take(hello.get("mounts"), () -> isGone, () -> send("waiting", "a statement of a run with other mounts"));
            try {
                if (session == null) session = new Session(hello.get("options"), hello.get("marker").asText());
                if (!isGone) session.perform(request, this::send);
            } finally {
                Turns.leave();
            }
            send("done", true);
        } catch (Throwable error) {
            send("error", describe(error));
        }
    }

    /** Polling shares one session, since it sets nothing and reads no file. */
    private static synchronized boolean hasPartition(JsonNode request, JsonNode options) {
        if (forPartitions == null) forPartitions = new Session(options, "");
        return forPartitions.hasPartition(request);
    }

    private static String describe(Throwable error) {
        Throwable root = error;
        while (root.getCause() != null) root = root.getCause();
        String first = error instanceof org.apache.spark.SparkThrowable ? error.getMessage() : error.toString();
        // What follows these is a stack, a plan, or the statement again.
        first = first.split("\n\\s*(at |== SQL|Search path|Driver stacktrace)|;\n", 2)[0].strip();
        String cause = Objects.toString(root.getMessage(), "").lines().findFirst().orElse("");
        return first.contains(cause.replaceAll(";$", "")) ? first : first + "; caused by " + root.getClass().getName() + ": " + cause;
    }

    private void send(String kind, Object value) {
        try {
            String line = Engine.JSON.writeValueAsString(Map.of(kind, value)) + "\n";
            for (ByteBuffer rest = StandardCharsets.UTF_8.encode(line); rest.hasRemaining(); ) channel.write(rest);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }
}
