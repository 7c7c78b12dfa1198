import java.io.*;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.attribute.PosixFileAttributes;
import java.util.*;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.*;
import org.apache.hadoop.fs.permission.FsPermission;
import org.apache.hadoop.util.ToolRunner;

/**
 * Runs Hadoop's own FsShell. Each line of input is a call, with tabs between its words. Each line of output is
 * its status, its output and its errors, the last two in Base64.
 */
public final class Oracle {
    /** A folder that behaves as HDFS does where a local disk would not. */
    public static class Lake extends RawLocalFileSystem {
        @Override public URI getUri() { return URI.create("hdfs://nn"); }
        @Override public String getScheme() { return "hdfs"; }
        @Override public Path getWorkingDirectory() { return new Path("hdfs://nn/user/ada"); }
        @Override protected Path getInitialWorkingDirectory() { return getWorkingDirectory(); }

        @Override public File pathToFile(Path path) {
            return new File(System.getProperty("lake") + makeQualified(path).toUri().getPath());
        }

        @Override public FileStatus getFileStatus(Path path) throws IOException {
            File file = pathToFile(path);
            if (!file.exists()) throw new FileNotFoundException(path.toString());
            PosixFileAttributes is = Files.readAttributes(file.toPath(), PosixFileAttributes.class);
            short mode = (short) ((Integer) Files.getAttribute(file.toPath(), "unix:mode") & 01777);
            boolean dir = is.isDirectory();
            long time = is.lastModifiedTime().toMillis();
            return new FileStatus(dir ? 0 : is.size(), dir, dir ? 0 : 1, dir ? 0 : 128 << 20, time, time,
                new FsPermission(mode), is.owner().getName(), is.group().getName(), makeQualified(path));
        }

        @Override public FileStatus[] listStatus(Path path) throws IOException {
            if (getFileStatus(path).isFile()) return new FileStatus[] {getFileStatus(path)};
            List<FileStatus> found = new ArrayList<>();
            for (String name : new TreeSet<>(Arrays.asList(pathToFile(path).list()))) {
                found.add(getFileStatus(new Path(path, name)));
            }
            return found.toArray(new FileStatus[0]);
        }

        @Override public boolean exists(Path path) { return pathToFile(path).exists(); }
        @Override public boolean rename(Path from, Path to) {
            return !exists(to) && pathToFile(from).renameTo(pathToFile(to));
        }
        @Override public boolean setReplication(Path path, short copies) { return true; }
        @Override public void setPermission(Path path, FsPermission mode) throws IOException {
            Files.setAttribute(pathToFile(path).toPath(), "unix:mode", (int) mode.toShort());
        }
    }

    public static void main(String[] args) throws Exception {
        PrintStream replies = System.out;
        Configuration conf = new Configuration();
        conf.set("fs.defaultFS", "hdfs://nn");
        conf.set("fs.hdfs.impl", Lake.class.getName());
        BufferedReader calls = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
        for (String line; (line = calls.readLine()) != null; ) {
            ByteArrayOutputStream out = new ByteArrayOutputStream(), err = new ByteArrayOutputStream();
            System.setIn(new ByteArrayInputStream("piped\n".getBytes()));
            System.setOut(new PrintStream(out, true, "UTF-8"));
            System.setErr(new PrintStream(err, true, "UTF-8"));
            int status = ToolRunner.run(conf, new FsShell(), line.split("\t", -1));
            Base64.Encoder base64 = Base64.getEncoder();
            replies.println((status & 255) + ":" + base64.encodeToString(out.toByteArray())
                + ":" + base64.encodeToString(err.toByteArray()));
        }
    }
}
