package org.apache.hadoop.mapred;

import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayDeque;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.hadoop.io.compress.SplittableCompressionCodec;

/**
 * Reads lines without a table's header and footer, which Spark would return as rows. It has Hadoop's name and
 * comes first on the class path, so that no table's definition has to change.
 */
public class TextInputFormat extends FileInputFormat<LongWritable, Text> implements JobConfigurable {
    private static final String HEADER = "skip.header.line.count", FOOTER = "skip.footer.line.count";

    private JobConf table;

    @Override
    public void configure(JobConf conf) {
        table = conf;
    }

    @Override
    protected boolean isSplitable(FileSystem store, Path file) {
        if (table.getInt(HEADER, 0) > 1 || table.getInt(FOOTER, 0) > 0) return false;
        CompressionCodec codec = new CompressionCodecFactory(table).getCodec(file);
        return codec == null || codec instanceof SplittableCompressionCodec;
    }

    @Override
    public RecordReader<LongWritable, Text> getRecordReader(InputSplit split, JobConf conf, Reporter reporter) throws IOException {
        String end = conf.get("textinputformat.record.delimiter");
        int footer = conf.getInt(FOOTER, 0);
        return new LineRecordReader(conf, (FileSplit) split, end == null ? null : end.getBytes(StandardCharsets.UTF_8)) {
            private final ArrayDeque<Text> ahead = new ArrayDeque<>();
            private int header = ((FileSplit) split).getStart() == 0 ? conf.getInt(HEADER, 0) : 0;

            @Override
            public synchronized boolean next(LongWritable offset, Text line) throws IOException {
                for (; header > 0; header--) super.next(offset, line);
                if (footer == 0) return super.next(offset, line);
                while (ahead.size() <= footer) {
                    if (!super.next(offset, line)) return false;
                    ahead.add(new Text(line));
                }
                line.set(ahead.remove());
                return true;
            }
        };
    }
}
