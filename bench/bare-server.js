// Answers a constant on the given port: the most that one process of node:http can do.
import { createServer } from 'node:http';

createServer((request, response) => response.end('constant\n')).listen(Number(process.argv[2]), '127.0.0.1');
